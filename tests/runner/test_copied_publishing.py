"""A publish is all or nothing, whoever dies, and costs what was changed."""

import re
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from batchline.protocol.file_transfer import FileEntry, FileKind, WritableFolders
from batchline.runner.store_client import FencedError, RefusedFilesError, StoreError
from tests.support import until
from tests.support.chunks import json_lines
from tests.support.copies import copied_task, texts, tree
from tests.support.server_process import Trap

TWO_COMMITS = """
    Path("log").write_text("1")
    Path("was a folder").mkdir()
    Path("was a folder/a").touch()
    job.commit(1)
    wait_for(job.instance)
    open("log", "a").write("2")
    shutil.rmtree("was a folder")
    Path("was a folder").write_text("file")
    Path("input").write_text("replaced")
    Path("new").mkdir()
    Path("new/b").write_text("b")
    job.commit(2)
"""
AT_COMMIT = {
    "1": {"input": "", "log": "1", "was a folder/a": ""},
    "2": {"input": "replaced", "log": "12", "was a folder": "file", "new/b": "b"},
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("loses_the_pod", [False, True])
def test_a_server_that_is_killed_at_each_write_of_a_publish_leaves_one_commit_or_the_other(
    pod, loses_the_pod
):
    server, seen = pod.server, set()
    trap = Trap(signal.SIGKILL, server.folder / "places", "publish" if loses_the_pod else "")
    for round in count():
        job = {"instance": f"job-{round}", "work": f"job-{round}", "partition": 0, "partitions": 1}
        (work := pod.work.with_name(job["work"])).mkdir(parents=True)
        (work / "input").touch()
        first = pod(TWO_COMMITS + "    wait_for(job.instance + ' end')", **job)
        first.wait_for_line(f"waiting for job-{round}")
        server.kill()
        server.start(trap)
        first.go_on(job["instance"])
        until(lambda: not server.process.is_alive() or len(first.lines) > 1, "the commit", pause=0.01)  # noqa: B023
        was_killed = not server.process.is_alive()
        if loses_the_pod:
            first.process.kill()
        server.kill()
        server.start()
        if loses_the_pod:
            second = pod("print(job.checkpoint)", attempt=(1, 2), **job).completes()
            commit = second.lines[0]
            assert texts(second.work_dir) == AT_COMMIT[commit], trap.places[-1]
        else:
            commit = "2"
            first.go_on(f"job-{round} end").completes()
        assert texts(work) == AT_COMMIT[commit], trap.places[-1]
        assert not list(server.volume.glob("publishing/*@*"))
        seen.add(commit)
        if not was_killed:
            break
    assert seen == ({"1", "2"} if loses_the_pod else {"2"})
    assert any("_append" in place for place in trap.places)


class Sender:
    """Makes a runner's requests by hand."""

    def __init__(self, server, uid="pod", **options):
        self.task, self._client = copied_task("pass", **options), server.client(uid)
        self.work = WritableFolders.of(self.task).work
        server.offer(uid, self.task)
        assert self._client.call("take", None, {"process": uid}, lambda _: False)["assignment"]

    def send(self, route, body=b"null"):
        return self._client.open(route, self.task.key, body).read()

    def stage(self, *entries, serial=1):
        """Each file is full of x."""
        self.send(
            f"stage-files?serial={serial}", b"".join(each.encode() + b"x" * each.size for each in entries)
        )

    def publish(self, serial=1):
        body = f'{{"value": {serial}, "loops": [], "outputs": {{}}, "parameters": {{}}}}'
        return self.send(f"publish-files?number={serial}&serial={serial}", body.encode())

    def file(self, name, **facts):
        return FileEntry(f"{self.work}/{name}", FileKind.FILE, **{"mode": 0o644, "size": 1, **facts})


def test_each_request_can_be_sent_twice_and_one_that_was_held_up_undoes_nothing(pod):
    sender = Sender(pod.server)
    sender.stage(sender.file("a"))
    sender.stage(sender.file("a"))
    version = sender.publish()
    sender.stage(sender.file("a"))
    assert sender.publish() == version
    sender.stage(sender.file("a", size=2, version=version.decode().strip()), serial=2)
    sender.publish(2)
    sender.stage(sender.file("a"))
    with pytest.raises(StoreError):
        sender.publish()
    assert texts(pod.work) == {"a": "xx"}
    assert '"value": 2' in (pod.steps / "main" / "checkpoint.1.json").read_text()


def test_an_attempt_that_wakes_after_the_next_has_begun_changes_no_file(pod):
    old = Sender(pod.server, "old")
    old.stage(old.file("a"))
    Sender(pod.server, "new", attempt=(1, 2))
    for request in (old.publish, lambda: old.stage(old.file("b"), serial=2)):
        with pytest.raises(FencedError):
            request()
    assert tree(pod.work) == {}
    assert not (pod.steps / "main" / "checkpoint.1.json").exists()


@pytest.mark.parametrize(
    "path",
    [
        *("{work}/../other/a", "{work}", "{work}/", "{work}//a", "{work}/./a", "{work}x/a", "/{work}/a"),
        *("{work}/a\0", "{work}/" + "a" * 256, "state/job-01234567/steps/main/checkpoint.1.json"),
    ],
    ids=range(10),
)
def test_a_path_outside_the_step_s_folders_is_refused(pod, path):
    sender = Sender(pod.server)
    entry = FileEntry(path.format(work=sender.work), FileKind.FILE)
    for request in (lambda: sender.stage(entry), lambda: sender.send("fetch-files", entry.encode())):
        with pytest.raises(StoreError, match="malformed"):
            request()


def test_rubbish_and_too_much_are_refused_and_the_server_goes_on(pod):
    sender = Sender(pod.server)
    cut_off, setuid = sender.file("a", size=9).encode() + b"x", sender.file("a", mode=0o4755).encode() + b"x"
    wrong_types = (sender.file("a", size=size).encode() for size in (-1, "1", None))
    for body in (b"rubbish\n", b"x" * 100_000, b"[]\n", b"[" * 50_000 + b"\n", cut_off, setuid, *wrong_types):
        with pytest.raises(StoreError, match="malformed"):
            sender.send("stage-files?serial=1", body)
    with pytest.raises(StoreError, match="full"):
        sender.send("stage-files?serial=1", sender.file("a", size=2**60).encode())
    with pytest.raises(StoreError, match="malformed"):
        sender.publish()
    sender.stage(sender.file("a"))
    sender.publish()
    assert texts(pod.work) == {"a": "x"}


def test_the_server_follows_no_link(pod, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text("secret")
    sender = Sender(pod.server)

    def link(name, target):
        return FileEntry(f"{sender.work}/{name}", FileKind.LINK, target=str(target))

    sender.stage(
        link("a", outside), link("b", outside / "secret"), link("c", outside), sender.file("c/secret")
    )
    versions = sender.publish().decode().split()
    for name in ("a/secret", "b"):
        assert FileEntry.decode(sender.send("fetch-files", sender.file(name).encode())).kind is FileKind.GONE
    sender.stage(sender.file("a/new"), serial=2)
    with pytest.raises(RefusedFilesError):
        sender.publish(2)
    sender.stage(
        FileEntry(f"{sender.work}/a/secret", FileKind.GONE), sender.file("b", version=versions[1]), serial=3
    )
    sender.publish(3)
    assert texts(outside) == {"secret": "secret"}


GROWING = {
    "a writer": "batchline.process(range(40), lambda _: 'x' * 250_000, batchline.JsonLinesWriter('out'), 1)",
    "opened each time": "for n in range(40): open('out', 'a').write('x' * 250_000); job.commit(n)",
    "held open": "out = open('out', 'ab', 0)\nfor n in range(40): out.write(b'x' * 250_000); job.commit(n)",
}


@pytest.mark.parametrize("body", GROWING.values(), ids=GROWING)
def test_a_growing_file_is_not_read_again_for_each_commit(pod, body):
    step = pod(f"{body}\nwait_for('end')").wait_for_line("waiting for end")
    read = re.search(r"rchar: (\d+)", Path(f"/proc/{step.process.pid}/io").read_text())
    assert int(read[1]) < 3 * (pod.work / "out").stat().st_size
    step.go_on("end").completes()


def test_a_change_that_python_cannot_see_in_a_growing_file_is_published_when_the_step_ends(pod):
    pod("""
        import ctypes
        for number in range(3):
            open("out", "a").write("x" * 10_000)
            if number == 2:
                libc = ctypes.CDLL(None)
                libc.write(file := libc.open(b"out", os.O_WRONLY), b"y", 1)
                os.close(file)
            job.commit(number)
    """).completes()
    assert texts(pod.work) == {"out": "y".ljust(30_000, "x")}


def test_no_reject_is_lost_with_a_pod_just_after_a_database_s_commit(pod, tmp_path):
    body = f"""
        import sqlite3
        class Connection(sqlite3.Connection):
            def commit(self):
                super().commit()
                if job.attempt == 1 and self.execute("SELECT 1 FROM t WHERE n = 5").fetchall():
                    lose_the_pod()
        database = sqlite3.connect({str(tmp_path / "shop.db")!r}, factory=Connection)
        database.execute("CREATE TABLE IF NOT EXISTS t (n)")
        writer = batchline.DatabaseWriter(database, "INSERT INTO t VALUES (?)")
        batchline.process(list("012x45x7"), lambda item: (int(item),), writer, size=3, skip=ValueError)
    """
    assert pod(body).stored.fenced
    pod(body, attempt=(1, 2)).completes()
    assert [each["number"] for each in json_lines(pod.printed / "main.rejects.jsonl")] == [4, 7]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        assert [n for (n,) in database.execute("SELECT n FROM t")] == [0, 1, 2, 4, 5, 7]


@pytest.mark.parametrize("result_bytes", [0, 200_000], ids=["a small checkpoint", "too long for a message"])
def test_chunks_that_wait_for_a_publish_get_it_when_the_step_fails(pod, result_bytes):
    body = f"""
        job.result = "x" * {result_bytes}
        from batchline.runner import progress_client
        progress_client.FREE_SECONDS = progress_client.PUBLISHING_SHARE = 0
        def convert(item):
            print(item)
            if (item, job.attempt) == (4, 1):
                wait_for("look")
                raise ValueError
            return item
        batchline.process(range(6), convert, batchline.JsonLinesWriter("out"), size=2)
    """
    first = pod(body, path=pod.server.folder / "node").wait_for_line("waiting for look")
    assert texts(pod.work) == {"out": ""}
    assert first.go_on("look").result.items.committed == 4
    assert pod(body, attempt=(1, 2), path=first.copies).completes().lines == ["4", "5"]
    assert json_lines(pod.work / "out") == list(range(6))


def test_chunks_that_wait_for_a_publish_get_it_when_only_the_application_is_killed(pod):
    body = f"""
        from batchline.runner import progress_client
        progress_client.FREE_SECONDS = progress_client.PUBLISHING_SHARE = 0
        def convert(item):
            if (item, job.attempt) == (2, 1):  # The next checkpoints stay unread.
                os.kill(os.getppid(), {signal.SIGSTOP:d})
            if (item, job.attempt) == (12, 1):
                Path(os.environ["SIGNS"], "pid").write_text(str(os.getpid()))
                os.kill(os.getpid(), 9)
            return item
        batchline.process(range(14), convert, batchline.JsonLinesWriter("out"), size=2)
    """
    first = pod(body, path=pod.server.folder / "node")
    pid = until(lambda: "".join(each.read_text() for each in pod.server.folder.glob("pid")), "the kill")
    until(lambda: ") Z " in Path(f"/proc/{pid}/stat").read_text(), "the application's end")
    first.process.send_signal(signal.SIGCONT)
    assert first.result.items.committed == 12
    pod(body, attempt=(1, 2), path=first.copies).completes()
    assert json_lines(pod.work / "out") == list(range(14))


def test_the_files_of_once_are_stored_before_other_partitions_pass_it_by(pod):
    body = """
        from batchline.sdk.progress import Progress
        Progress.save_once = lambda *_: lose_the_pod()
        job.once("export", lambda: Path("export").write_text("once"))
    """
    assert pod(body, partition=0, partitions=2).stored.fenced
    assert texts(pod.work) == {"export": "once"}
