"""The nodes' input and output."""
