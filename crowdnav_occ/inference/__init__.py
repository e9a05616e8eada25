"""Running the networks: in torch for a batch, and from a recording of their arithmetic for one robot."""
