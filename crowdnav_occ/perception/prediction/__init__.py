"""Each track's future."""
