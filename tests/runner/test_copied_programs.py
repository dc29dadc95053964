"""Ordinary programs give the same results with copied folders as with a mount."""

import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.stop import Stop
from batchline.runner import progress_client
from batchline.volume.checkpoint import Checkpoint
from tests.support import ROOT, until
from tests.support.copies import Pods, copied_task, texts


def test_partitions_may_read_one_sqlite_database_and_import_one_module(pod):
    pod.put({"rules.py": ""})
    with closing(sqlite3.connect(pod.work / "shop.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (7)")
    body = """
        import sqlite3
        sys.path.append(str(job.work_dir))
        sys.dont_write_bytecode, sys.pycache_prefix = False, None
        import rules
        database = sqlite3.connect("shop.db")
        print(*database.execute("SELECT n FROM t").fetchone())
        job.commit(1)
        if job.partition == 0:
            wait_for("end")
    """
    first = pod(body, partition=0, partitions=2).wait_for_line("waiting for end")
    assert pod(body, partition=1, partitions=2).completes().lines == ["7"]
    first.go_on("end").completes()


def test_every_partition_gets_what_once_has_done_to_the_files_and_so_does_a_resume(pod):
    pod.put({"out/stale": "", "rates": "old"})
    body = """
        def prepare():
            shutil.rmtree("out")
            os.makedirs("new/empty")
            os.symlink("../rates", "new/link")
            Path("rates").write_text("new")
        Path(f"before.{job.partition}").touch()
        job.once("prepare", prepare)
        Path(f"new/{job.partition}").touch()
        show()
        print(Path("new/link").read_text())
        if job.partition == job.attempt == 1:
            lose_the_pod()
    """
    pod(body, partition=0, partitions=2).completes()
    seen = ["before.1 new new/1 new/empty new/link rates", "new"]
    lost = pod(body, partition=1, partitions=2)
    assert lost.stored.checkpointed
    assert pod(body, partition=1, partitions=2, attempt=(1, 2)).completes().lines == seen
    assert texts(pod.work) == {"before.0": "", "before.1": "", "new/0": "", "new/1": "", "rates": "new"}


CALLS = {
    "an API": "socket.create_connection(api.getsockname()).close()",
    "a program": "os.system('true')",
    "a file elsewhere": "Path(os.environ['SIGNS'], 'sent').write_text('')",
    "a database": "accounts.append(sqlite3.connect(Path(os.environ['SIGNS'], 'accounts.db')))",
    "nothing": "Path('nothing').write_text('but a copied file')",
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_chunks_share_no_publish_if_the_processor_reaches_outside_the_pod(pod, call):
    lost = pod(f"""
        import socket, sqlite3
        from batchline.runner import progress_client
        progress_client.FREE_SECONDS = progress_client.PUBLISHING_SHARE = 0
        accounts = []
        def charge(item):
            with socket.create_server(("127.0.0.1", 0)) as api:
                {call}
            if item == 4:
                lose_the_pod()
            return item
        batchline.process(range(6), charge, batchline.JsonLinesWriter("out"), size=2)
    """)
    assert lost.stored.items.committed == (0 if "nothing" in call else 4)


def test_the_store_hears_of_a_change_before_python_makes_it(pod):
    assert pod("Path('sent').write_text('1'); lose_the_pod()").stored.changed_files


def test_the_folders_around_a_copy_cannot_be_written_since_they_are_not_published(pod):
    body = "print(*(os.stat(each.parent).st_mode & 0o222 for each in (job.work_dir, job.print_dir)))"
    assert pod(body).completes().lines == ["0 0"]


def test_a_stop_ends_a_long_fetch(pod):
    pod.put({"huge": ""})
    os.truncate(pod.work / "huge", size := 2**30)
    step = pod("print('ran')")
    until((step.work_dir / "huge").exists, "the fetch", pause=0.005)
    with (step.work_dir / "huge").open("rb") as copy:
        step.runner.stop(Stop.GRACEFUL)
        assert "had not begun" in step.result.message
        assert os.fstat(copy.fileno()).st_size < size


def test_files_and_folders_that_their_owner_may_not_read_or_write_are_published(pod, tmp_path):
    python = str((ROOT / ".tools" / "python3.10").resolve())
    if os.getuid() == 0:  # Root may read anything, unlike a pod's user.
        (wrapper := tmp_path / "python").write_text(
            f'#!/bin/sh\nexec setpriv --bounding-set=-dac_override,-dac_read_search {python} "$@"'
        )
        wrapper.chmod(0o755)
        python = str(wrapper)
    body = """
        for mode in (0o000, 0o200, 0o444, 0o555):
            os.makedirs(folder := f"{job.step}/{mode}")
            Path(folder, "file").write_text("kept")
            os.chmod(f"{folder}/file", mode)
            os.chmod(folder, mode)
    """
    with closing(Pods(pod.server, python)) as pods:
        pods(body, is_last=False).then(body, "second").completes()
    assert list(texts(pod.work).values()) == ["kept"] * 8


@pytest.mark.parametrize(
    ("publishing_seconds", "attempt_seconds", "has_waited", "second"),
    [
        pytest.param(0.4, 0.4, False, "publish", id="under half a second"),
        pytest.param(0.6, 5, False, "hold", id="over that and over a tenth"),
        pytest.param(0.6, 7, False, "publish", id="under a tenth"),
        pytest.param(60, 60, True, "publish", id="a wait for the server does not count"),
    ],
)
def test_a_commit_is_put_off_only_while_publishing_takes_too_long(
    tmp_path, monkeypatch, publishing_seconds, attempt_seconds, has_waited, second
):
    routes, clock = [], SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    def ask(request):
        routes.append(request[0])
        clock.now += publishing_seconds
        return {"value": {"has_waited": has_waited}}

    monkeypatch.setattr(progress_client, "time", clock)
    monkeypatch.setattr(progress_client, "appends", SimpleNamespace(collect_unchanged_lengths=dict))
    assignment = SimpleNamespace(task=copied_task("pass"), checkpoint=Checkpoint())
    supervisor = SimpleNamespace(ask=ask, post=lambda *_: False)
    saver = progress_client.ServerProgressStore(assignment, RunnerPaths(tmp_path), supervisor)
    saver.save(Checkpoint(), may_wait=True)
    clock.now = attempt_seconds
    saver.save(Checkpoint(), may_wait=True)
    assert routes == ["publish", second]


def test_a_load_into_sqlite_whose_processor_only_converts_still_shares_publishes(pod):
    pod.put({"in.csv": "n,m\n1,1\nx,1\n3,1\n4,1\n5,1\n"})
    body = """
        import sqlite3
        from batchline.runner import progress_client
        progress_client.FREE_SECONDS = progress_client.PUBLISHING_SHARE = 0
        def convert(row):
            if (row["n"], job.attempt) == ("5", 1):
                lose_the_pod()
            return (int(row["n"]),)
        database = sqlite3.connect("shop.db")
        database.execute("CREATE TABLE IF NOT EXISTS t (n)")
        writer = batchline.DatabaseWriter(database, "INSERT INTO t VALUES (?)")
        batchline.process(batchline.CsvReader("in.csv"), convert, writer, size=2, skip=ValueError)
        print(*(n for (n,) in database.execute("SELECT n FROM t")))
    """
    lost = pod(body, path=pod.server.folder / "node")
    assert lost.stored.items.committed == 0
    assert pod(body, attempt=(1, 2), path=lost.copies).completes().lines == ["1 3 4 5"]
    assert (pod.printed / "main.rejects.jsonl").read_text().count("\n") == 1
