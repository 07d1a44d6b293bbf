"""Runs the command, for `python -m kernsmith`."""

import os
import sys

from kernsmith._command import environment, program

os.execve(program(), ["kernsmith", *sys.argv[1:]], environment())
