import re
import subprocess

from batchline_operator.cli.saved_names import REFUSED_BY_WINDOWS
from tests.support import ROOT

LINUX_ONLY = re.compile(
    r"""["']/(proc|sys)\b|\bprctl\(|inotify_(init|add)|["'.]syncfs|pidfd|epoll|SOCK_SEQPACKET"""
)


def test_the_calls_that_only_linux_has_are_in_one_module():
    packages = (ROOT / "runner-image/batchline", ROOT / "operator/batchline_operator")
    found = [path for each in packages for path in each.rglob("*.py") if LINUX_ONLY.search(path.read_text())]
    assert found == [ROOT / "runner-image/batchline/system/linux.py"]


def test_the_repository_can_be_cloned_on_windows_and_macos():
    paths = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    assert [path for path in paths if any(map(REFUSED_BY_WINDOWS.search, path.split("/")))] == []
    assert len({path.lower() for path in paths}) == len(paths)
    assert max(map(len, paths)) <= 150  # pip clones about 100 characters deep, and Windows allows 260.
