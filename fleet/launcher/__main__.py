"""Where a profile's `ssh` script starts Python.

Profiles hold this file's path and its arguments: keep both.
"""

import os
import sys

# Python runs without its site folders, which is quicker and keeps Hermes's own packages out.
sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))

from fleet.launcher.main import main

main(sys.argv[1:])
