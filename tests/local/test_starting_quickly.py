"""What the command imports. `make bench` has the times."""

import os
import subprocess
import sys

import pytest

from tests.support import ROOT

LISTING = """
import atexit, sys, click
before = set(sys.modules)
atexit.register(lambda: print(*sys.modules.keys() - before, file=sys.stderr))
sys.argv[0] = "batchline"
from batchline_operator.cli.main import main
main()
"""
LIGHT = ("batchline_operator.cli.commands", "batchline.flow", "click")
ALSO_LIGHT = {
    *("batchline", "batchline.system", "batchline_operator", "batchline_operator.cli"),
    *(f"batchline_operator.cli.{name}" for name in ("main", "options", "exit_codes", "windows")),
}
SLOW_IN_PYTHON = {"asyncio", "ssl", "subprocess", "importlib.metadata", "logging"}


def imported(*words, **variables):
    """The command's output, and the modules that it imports besides click's."""
    done = subprocess.run(
        [sys.executable, "-c", LISTING, *words], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, set(done.stderr.splitlines()[-1].split())


def heavy(modules):
    others = {name for name in modules if name.partition(".")[0] not in sys.stdlib_module_names}
    return {name for name in others - ALSO_LIGHT if not name.startswith(LIGHT)} | (modules & SLOW_IN_PYTHON)


@pytest.mark.parametrize(
    ("line", "shown"), [("--help", "backfill"), ("submit -h", "--param"), ("completion fish", "complete")]
)
def test_help_imports_little_but_click(line, shown):
    output, modules = imported(*line.split())
    assert (shown in output, heavy(modules)) == (True, set())


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("lo", "logs"),
        ("list --phase Fa", "failed"),
        ("restart payroll --reason why --dr", "--dry-run"),
        ("history --since 3d --us", "--user"),
    ],
)
def test_completing_a_command_or_an_option_imports_little_but_click(line, offered):
    words = {"COMP_WORDS": f"batchline {line}", "COMP_CWORD": str(len(line.split()))}
    output, modules = imported(_BATCHLINE_COMPLETE="bash_complete", **words)
    assert (output.lower().split(), heavy(modules)) == ([f"plain,{offered}"], set())


def test_validate_imports_no_client_and_no_server():
    _, modules = imported("validate", ROOT / "examples/hello.yaml")
    assert modules & {"aiohttp", "kubernetes", "kopf", "cryptography", "holidays", "rich"} == set()


def test_a_command_for_a_cluster_imports_nothing_of_the_operators_or_the_servers_libraries():
    listing = "import sys, batchline_operator.cli.status, batchline_operator.cli.logs; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())
    assert (
        modules & {"kubernetes", "kopf", "prometheus_client", "jwt", "apprise", "aiohttp.web", "rich"}
        == set()
    )
