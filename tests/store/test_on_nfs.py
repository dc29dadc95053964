"""What the store does for NFS, which caches sizes, and may take the kubelet for nobody."""

import os

import pytest

from batchline_operator.server.__main__ import umask_for
from batchline_operator.store.joblog_parts import JoblogParts


def test_a_server_that_has_moved_does_not_take_a_cached_size_for_the_joblogs_end(tmp_path, monkeypatch):
    part, real = tmp_path / "part.1.log", os.stat
    part.write_bytes(b"one\n")
    cached = part.stat()
    part.write_bytes(b"one\ntwo\n")
    monkeypatch.setattr(os, "stat", lambda path, **how: cached if path == part else real(path, **how))
    joblog = JoblogParts(tmp_path, 1024)
    joblog.write(joblog.end_line(), b"three\n")
    assert part.read_bytes() == b"one\ntwo\nthree\n"


@pytest.mark.parametrize(
    ("kind", "root", "made"),
    [("nfs4", 0o777, 0o777), ("nfs", 0o777, 0o777), ("nfs4", 0o2775, 0o775), ("ext4", 0o777, 0o775)],
)
def test_the_servers_folders_are_open_to_all_only_if_a_root_on_nfs_is(tmp_path, kind, root, made):
    tmp_path.chmod(root)
    table = f"1 0 0:1 / / rw - nfs other:/ rw\n2 1 0:2 / {tmp_path} rw shared:1 - {kind} source rw\n"
    assert 0o777 & ~umask_for(tmp_path, table.encode()) == made
