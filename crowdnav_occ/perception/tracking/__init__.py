"""From a sweep's segments to tracks, and which of them are people."""
