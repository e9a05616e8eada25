"""The paper's experiments: what they are, running them, and their report."""
