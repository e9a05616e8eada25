"""The guard: the last check of a command, which does not rely on the policy."""
