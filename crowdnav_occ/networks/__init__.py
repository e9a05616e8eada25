"""The learned stages and their model files."""
