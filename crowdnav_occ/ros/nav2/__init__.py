"""Working with Nav2: as its controller, or in place of its navigator."""
