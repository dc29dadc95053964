"""What a run of examples/payroll leaves, wherever it ran."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, outcome

FILE = ROOT / "examples/payroll/payroll.yaml"
OUTCOME = ("Completed", None, 4, "COMPLETED")


def checksums(work):
    """A shell command, for the volume's root, that lists the checksums of the work files and the reports."""
    reports = "cat joblogs/*/*/*/*/print.files/transfers.csv joblogs/*/*/*/*/print.files/*.txt | sha256sum"
    return f"{reports} && cd work/{work} && sha256sum *"


def entries(status):
    return {entry["name"]: outcome(entry) for entry in status["jobs"]}


def undisturbed(volume):
    """Run it on this machine. Returns each job's outcome, and the work files' checksums."""
    command = [Path(sys.executable).with_name("batchline"), "run", FILE, "--volume", volume, "-o", "json"]
    status = json.loads(subprocess.run(command, capture_output=True, timeout=300).stdout)["status"]
    assert outcome(status) == OUTCOME
    return entries(status), subprocess.check_output(
        checksums(status["instance"]), shell=True, cwd=volume, text=True
    )
