import sys

from uav_sim.cli import main

sys.exit(main())
