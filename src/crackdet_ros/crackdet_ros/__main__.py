"""`python -m crackdet_ros`, which is how torchrun starts it."""

import sys

from crackdet_ros.cli import main

if __name__ == "__main__":
    sys.exit(main())
