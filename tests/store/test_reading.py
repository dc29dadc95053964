"""The real server, on loopback, over a volume that real runners wrote."""

import errno
import http.client
import io
import json
import os
import shutil
import threading
import time
import zipfile
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from batchline.protocol import server_api
from batchline_operator.server.reading import archive as zipping
from batchline_operator.server.reading.tree import Tree
from tests.support import app, printed, until
from tests.support.store_server import task_for

CODE = """
    import batchline, time
    job = batchline.context()
    def main():
        for number in range(300):
            print("line", number)
        print("BLN1003I Step a ended Failed: not really")
        (job.print_dir / "q1").mkdir(exist_ok=True)
        (job.print_dir / "q1/ré port&.txt").write_text("total 7")
        (job.work_dir / "file").touch()
    def crash():
        raise ValueError("boom")
    def halfway():
        item = lambda n: n if n < 25 else print("halfway") or time.sleep(600)
        batchline.process(range(100), item, list, size=25)
"""


READS = ("contents", "attempts", "branches", "text", "lines", "matches", "file", "zip")


@pytest.fixture
def server(serve):
    return serve(faulty=True)


@pytest.fixture
def ran(server):
    """An execution whose step a completed, and whose step b failed."""
    for name, function in (("a", "main"), ("b", "crash")):
        spec = {"steps": [{"name": name, "run": f"app:{function}"}], "source": app(CODE)["source"]}
        task = task_for(spec, part_bytes=2000)
        server.run(task).process.wait(120)
    return SimpleNamespace(
        path=task.joblog,
        volume=server.volume,
        folder=server.joblog_folder(task),
        work=server.volume / "work" / task.work,
        state=server.volume / "state" / task.instance,
        parts=server.parts(task),
        joblog=server.joblog(task),
    )


def read_all(server, joblog):
    """The statuses of every kind of read."""
    return {server.ask(route, joblog=joblog, path="q1/ré port&.txt", text="line")[0] for route in READS}


def test_the_server_lists_and_serves_what_a_runner_wrote(server, ran):
    whole = ran.joblog.encode()
    for name in ("", "job", "job-01234567"):
        assert [(each["joblog"], each["job"]) for each in server.json("executions", name=name)] == [
            (ran.path, "job")
        ]
    assert server.json("executions", name="jo") == []
    contents = server.json("contents", joblog=ran.path)
    assert len(ran.parts) > 3
    assert contents["parts"] == {"": [part.stat().st_size for part in ran.parts]}
    assert contents["files"] == [{"path": "q1/ré port&.txt", "size": 7, "modified": ANY}]
    assert server.ask("file", joblog=ran.path, path="q1/ré port&.txt") == (200, b"total 7")
    for start, length in ((0, 10**9), (1990, 4100), (-50, 50), (10**9, 1)):
        assert server.ask("text", joblog=ran.path, start=start, length=length)[1] == whole[start:][:length]

    first, second = server.json("attempts", joblog=ran.path)
    assert [(each["step"], each["phase"]) for each in (first, second)] == [
        ("a", "Completed"),
        ("b", "Failed"),
    ]
    assert printed(whole[second["start"] : second["end"]].decode())[-1] == "ValueError: boom"
    (match,) = server.json("matches", joblog=ran.path, text="LINE 299")["matches"]
    assert whole.splitlines()[match["number"] - 1].endswith(b"| line 299")

    archive = zipfile.ZipFile(io.BytesIO(server.ask("zip", joblog=ran.path)[1]))
    stored = {
        str(path.relative_to(ran.volume / "joblogs")): path.read_bytes()
        for path in ran.folder.rglob("[!.]*.*")
        if path.is_file()
    }
    assert {name: archive.read(name) for name in archive.namelist()} == stored


def test_a_follower_is_answered_when_there_is_more(server, ran):
    answers = []
    follower = threading.Thread(
        target=lambda: answers.append(server.ask("text", joblog=ran.path, start=len(size), wait=20))
    )
    size = ran.joblog.encode()
    follower.start()
    with ran.parts[-1].open("a") as part:
        part.write("more\n")
    follower.join()
    assert answers == [(200, b"more\n")]


def test_the_server_tells_how_far_a_running_step_has_come_but_only_in_its_own_namespace(serve, server):
    server.run(task := task_for(app(CODE, run="app:halfway")))
    until(lambda: "| halfway" in server.joblog(task), "the first commit")
    wanted = [[task.instance, "main", None, 1], [task.instance, "main", 3, 1]]
    assert serve("neighbour").json("progress", wanted) == [{}, {}]
    progress, other = server.json("progress", wanted)
    assert (progress["items"]["committed"], progress["fraction"], other) == (25, 0.25, {})


def test_no_path_or_link_leads_out_of_the_tree(server, ran, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    for name in ("secret", "part.1.log"):
        (outside / name).write_text("private")
    files = ran.folder / "print.files"
    for link in (
        files / "folder",
        ran.folder / "branch",
        ran.work / "folder",
        ran.folder.with_name("execution.2"),
    ):
        link.symlink_to(outside)
    for link in (files / "link", ran.folder / "part.99.log"):
        link.symlink_to(outside / "secret")
    os.mkfifo(files / "fifo")
    other = ran.path.replace("execution.1", "execution.2")
    paths = [
        "link",
        "folder/secret",
        "fifo",
        "../" * 7 + "outside/secret",
        str(outside / "secret"),
        "q1",
        "a\0",
    ]
    assert {server.ask("file", joblog=ran.path, path=path)[0] for path in paths} == {400, 404}
    answers = [
        server.ask("text", joblog=ran.path, branch=branch)
        for branch in ("", "branch", "../../../../../../outside")
    ]
    answers += [
        server.ask(route, joblog=joblog) for route in ("text", "contents") for joblog in (other, "../outside")
    ]
    assert [data for _, data in answers if b"private" in data] == []
    assert server.ask("zip", joblog=[ran.path, other])[0] == 404
    archive = zipfile.ZipFile(io.BytesIO(server.ask("zip", joblog=ran.path)[1]))
    assert b"private" not in map(archive.read, archive.namelist())

    failures = server.operator(
        "remove", joblogs=[ran.path, other, "../outside"], instances=[ran.work.name, "..", "../../outside"]
    )
    assert sorted(failures) == ["..", "../../outside", "../outside"]
    assert not ran.folder.exists()
    assert not ran.work.exists()
    assert sorted(path.name for path in outside.iterdir()) == ["part.1.log", "secret"]


def test_a_reader_can_remove_nothing_and_a_browser_can_read_nothing(server, ran):
    assert [
        server.ask("operator/remove", {"joblogs": [ran.path]}, key)[0]
        for key in ({}, {server_api.KEY_HEADER: "guess"})
    ] == [403, 403]
    assert server.ask("executions", headers={"Host": "rebound.example.com"})[0] == 403
    assert ran.folder.exists()


def test_a_namespace_that_shares_the_volume_neither_reads_nor_removes_these(serve, ran):
    server = serve("neighbour")
    assert server.json("executions") == []
    assert server.json("instances") == {}
    assert server.json("executions", name="job", unlabelled=1) == []
    assert read_all(server, ran.path) == read_all(server, ran.path.replace("job-", "none-")) == {404}
    server.operator("remove", joblogs=[ran.path], instances=[ran.work.name])
    assert ran.folder.exists()
    assert ran.work.exists()


def test_another_cluster_with_a_namespace_of_the_same_name_leaves_these_records(serve, ran):
    server = serve("default", "another-claim")
    assert server.json("instances") == {}
    assert server.operator("remove", instances=[ran.work.name]) == {}
    assert ran.work.exists()


def test_a_joblog_is_old_only_once_nothing_in_it_is_new(server, ran):
    then = int(time.time()) + 400 * 86400
    assert len(server.json("executions", quietSince=then)) == 1
    os.utime(ran.parts[-1], (then, then))
    assert server.json("executions", quietSince=then) == []


def test_what_cannot_be_read_does_not_pass_for_absent(server, ran):
    for name in (ran.volume.name, "joblogs", *ran.path.split("/"), ".about.json"):
        for number in (errno.EIO, errno.ESTALE, errno.EACCES):
            server.fail_to_open(name, number)
            status, text = server.ask("executions", name="job")
            assert status == 500, name
            assert text.decode().endswith(os.strerror(number)), name
    assert list(server.operator("remove", joblogs=[ran.path])) == [ran.path]
    server.fail_to_open("print.files", errno.EIO)
    assert server.ask("contents", joblog=ran.path)[0] == 500
    assert server.json("executions", quietSince=int(time.time()) + 400 * 86400) == []


def test_an_unreadable_folder_hides_no_other(server, ran):
    (ran.volume / "joblogs/broken").mkdir()
    server.fail_to_open("broken", errno.EIO)
    assert [len(server.json("executions", name=name)) for name in ("", "job")] == [1, 1]


@pytest.mark.parametrize(("name", "omitted"), [("q1", "q1/"), ("ré port&.txt", "q1/ré port&.txt")])
def test_what_the_server_may_not_read_is_named(server, ran, name, omitted):
    server.fail_to_open(name, errno.EACCES)
    if name == "q1":
        contents = server.json("contents", joblog=ran.path)
        assert (contents["files"], contents["unreadable"]) == ([], ["q1/"])
    archive = zipfile.ZipFile(io.BytesIO(server.ask("zip", joblog=ran.path)[1]))
    assert archive.read("UNREADABLE.txt").decode() == f"{ran.path}/print.files/{omitted}\n"
    assert len(archive.namelist()) == len(ran.parts) + 1
    assert b"UNREADABLE.txt" in archive.comment


def test_a_folder_that_lies_too_deep_is_named(server, ran):
    (ran.folder / "print.files" / ("d/" * 40)).mkdir(parents=True)
    assert server.json("contents", joblog=ran.path)["unreadable"] == ["d/" * 33]


def test_an_execution_whose_label_was_lost_belongs_to_its_instances_namespace(serve, server, ran):
    neighbour, sibling = serve("neighbour"), ran.folder.with_name("execution.2")
    sibling.mkdir()
    shutil.copy(ran.folder / ".about.json", sibling)
    (ran.folder / ".about.json").write_text("")
    for lost in (ran.state, sibling):
        assert ran.path in [each["joblog"] for each in server.json("executions", name="job", unlabelled=1)]
        assert neighbour.json("executions", name="job", unlabelled=1) == []
        assert (read_all(server, ran.path), read_all(neighbour, ran.path)) == ({200}, {404})
        shutil.rmtree(lost)

    # Now it may be anyone's. Nobody gets it, and nobody is told that the job has never run.
    for each in (server, neighbour):
        assert read_all(each, ran.path) == {404}
        assert each.json("executions", name="job") == each.json("executions", name="jo", unlabelled=1) == []
        assert each.ask("executions", name="job", unlabelled=1)[0] == 409


def test_a_joblog_that_a_runner_labelled_itself_opens_from_a_restored_claim(server, ran):
    label = {
        "namespace": "default",
        "claim": "the-old-claim",
        "job": "job",
        "work": "job-01234567",
        "time": "",
    }
    (ran.folder / ".about.json").write_text(json.dumps(label))
    shutil.rmtree(ran.state)
    assert (read_all(server, ran.path), len(server.json("executions", name="job"))) == ({200}, 1)


def test_no_request_reads_or_removes_the_servers_key(server, ran):
    (key,) = (ran.volume / "server").glob("*/identity.pem")
    (ran.folder / "print.files/link").symlink_to(key)
    ways = [str(key), f"{'../' * 6}{key.relative_to(ran.volume)}", "../server/default.", "server", "link"]
    answers = [server.ask("zip", joblog=ran.path)]
    for way in ways:
        answers += [server.ask(route, joblog=way, path=key.name, text="") for route in READS]
        answers += [server.ask(route, joblog=ran.path, path=way, branch=way, text="") for route in READS]
        answers.append(server.ask("progress", [[way, way, None, way], [ran.state.name, way, None, 1]]))
        server.operator("remove", joblogs=[way], instances=[way])
    archive = zipfile.ZipFile(io.BytesIO(answers[0][1]))
    texts = [*(data for _, data in answers), *map(archive.read, archive.namelist())]
    assert [text for text in texts if b"PRIVATE" in text] == []
    assert key.exists()


def test_followers_that_wait_hold_up_no_other_reader(server, ran):
    followers = [http.client.HTTPConnection("127.0.0.1", server.port, timeout=120) for _ in range(40)]
    for follower in followers:
        follower.request("GET", f"/text?joblog={ran.path}&start={len(ran.joblog.encode())}&wait=20")
    assert read_all(server, ran.path) == {200}
    with ran.parts[-1].open("a") as part:
        part.write("more\n")
    for follower in followers:
        assert follower.getresponse().read() == b"more\n"
        follower.close()


def test_a_gigabyte_takes_constant_memory(server, ran):
    os.truncate(ran.parts[-1], 2**30)
    before = server.peak_bytes
    place = {}
    while place is not None:
        found = server.json("matches", joblog=ran.path, text="absent", **place)
        assert found["matches"] == []
        place = found["next"]
    assert len(server.json("lines", joblog=ran.path, first=-5)["lines"]) == 5
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", f"/text?joblog={ran.path}")
    with connection.getresponse() as reply:
        assert sum(map(len, iter(lambda: reply.read(2**20), b""))) > 2**30
    assert server.peak_bytes - before < 80 * 2**20


def test_many_print_files_take_constant_memory(server, ran):
    """There are more than a zip can count without Zip64."""
    count, before = 70_000, server.peak_bytes
    for number in range(count):
        os.mknod(f"{ran.folder}/print.files/statement-of-account-{number}.txt")
    assert len(server.json("contents", joblog=ran.path)["files"]) == count + 1
    assert len(server.json("contents", joblog=ran.path, files=5)["files"]) == 5
    assert len(server.json("attempts", joblog=ran.path)) == 2
    assert len(server.json("executions", quietSince=int(time.time()) + 400 * 86400)) == 1
    archive = zipfile.ZipFile(io.BytesIO(server.ask("zip", joblog=ran.path)[1]))
    assert len(archive.namelist()) == count + 1 + len(ran.parts)
    assert archive.read(f"{ran.path}/print.files/q1/ré port&.txt") == b"total 7"
    assert server.operator("remove", joblogs=[ran.path]) == {}
    assert not ran.folder.exists()
    assert server.peak_bytes - before < 12 * 2**20


def test_a_zip_can_have_only_the_print_files_of_hundreds_of_joblogs(server, ran):
    tops = [f"execution.{number}/a-job" for number in range(300)]
    status, data = server.ask("zip", joblog=[ran.path] * 300, printed=tops)
    assert status == 200
    assert zipfile.ZipFile(io.BytesIO(data)).namelist() == [f"{top}/q1/ré port&.txt" for top in tops]
    for printed_as in (["../up"], ["/top"], ["one", "too many"]):
        assert server.ask("zip", joblog=ran.path, printed=printed_as)[0] == 400


def test_a_zip_with_the_sizes_of_zip64_can_be_read(ran, monkeypatch):
    monkeypatch.setattr(zipping, "LARGE", 1000)
    data = b"".join(zipping.zipped(Tree(ran.volume), [(f"joblogs/{ran.path}", ran.path)]))
    read = zipfile.ZipFile(io.BytesIO(data)).read
    assert b"".join(read(f"{ran.path}/{part.name}") for part in ran.parts) == ran.joblog.encode()
