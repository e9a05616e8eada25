import sys

from crowdnav_occ.cli import main

sys.exit(main())
