"""Where to head for: along a global path, round walls and out of dead ends."""
