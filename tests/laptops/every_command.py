"""Calls the commands that it is given, all in one Python, and prints their outputs as JSON."""

import json
import sys

from click.testing import CliRunner

from batchline_operator.cli.main import batchline

results = [CliRunner().invoke(batchline, line, catch_exceptions=False) for line in sys.argv[1:]]
print(json.dumps([each.output for each in results]))
