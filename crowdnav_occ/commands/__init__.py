"""One module for each `crowdnav-occ` command, with `add_arguments(parser)` and `run(args)`."""
