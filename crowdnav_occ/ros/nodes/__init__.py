"""One module for each node. Each defines `NODE`, a class that is created bare and given its `Wiring` by `start`."""
