"""What a step with `workDirMode: Copied` sees, and what becomes of its changes."""

import os
import sqlite3
from contextlib import closing

import pytest

from tests.support import until
from tests.support.copies import texts, tree


def test_a_later_step_gets_files_folders_links_modes_and_times(pod):
    pod.put({"by hand.txt": "old", "doomed/inner/file": "", "moved": "m"})
    first = pod("""
        Path("empty").mkdir(0o750)
        Path(os.fsdecode(b"odd \\xff\\n name")).write_bytes(os.urandom(3_000_000))
        Path("tool").write_text("#!/bin/sh")
        os.chmod("tool", 0o555)
        os.utime("tool", ns=(5, 1234567890123456789))
        os.symlink("/etc/passwd", "link")
        os.rename("moved", "empty/../renamed")
        shutil.rmtree("doomed")
        os.mkfifo("pipe")
        (job.print_dir / "report.txt").write_text(Path("by hand.txt").read_text())
        wait_for("look")
    """).wait_for_line("waiting for look")
    left = tree(first.work_dir)
    assert set(texts(pod.work)) == {"by hand.txt", "doomed/inner/file", "moved"}
    first.go_on("look").completes()
    del left["pipe"]
    assert tree(pod.work) == left
    assert texts(pod.printed) == {"report.txt": "old"}
    second = pod("wait_for('end')", "second").wait_for_line("waiting for end")
    assert tree(second.work_dir) == left
    second.go_on("end").completes()
    assert tree(pod.work) == left


@pytest.mark.parametrize("ending", ["raise ValueError", "os.kill(os.getpid(), 9)"])
def test_a_step_that_fails_publishes_its_files(pod, ending):
    assert pod(f"Path('a').write_text('1'); {ending}").result.phase.value == "Failed"
    assert texts(pod.work) == {"a": "1"}


def test_a_lost_pod_leaves_the_folder_as_at_its_last_commit(pod):
    body = """
        print(job.checkpoint, Path("a").exists() and Path("a").read_text())
        Path("a").write_text("committed")
        job.commit(1)
        Path("a").write_text("lost")
        Path("b").touch()
        lose_the_pod()
    """
    assert pod(body).stored.checkpointed
    assert texts(pod.work) == {"a": "committed"}
    assert pod(body, attempt=(1, 2)).wait_for_line("1 committed")


def test_the_store_knows_whether_a_lost_pod_had_changed_files(pod):
    pod.put({"input": "1"})
    assert not pod("print(Path('input').read_text()); time.sleep(0.2); lose_the_pod()").stored.changed_files
    silent = pod("wait_for('start'); Path('sent').touch(); time.sleep(600)", "second")
    silent.wait_for_line("waiting for start").go_on("start")
    until(lambda: list(pod.steps.glob("second/*.changed")), "the mark")
    silent.process.kill()
    assert silent.stored.changed_files


FILES = ["a.csv", ".hidden.csv", "b.txt", "in/c.csv", "in/deep/d.csv", "other/e", "shop.db", "shop.db-wal"]


@pytest.mark.parametrize(
    ("patterns", "seen"),
    [
        ([], ""),
        (["*.csv"], ".hidden.csv a.csv"),
        (["in"], "in in/c.csv in/deep in/deep/d.csv"),
        (["**/[cd].csv", "other/"], "in in/c.csv in/deep in/deep/d.csv other other/e"),
        (["*/?.csv", "shop.db"], "in in/c.csv shop.db shop.db-wal"),
    ],
)
def test_work_files_limit_what_is_fetched_and_the_rest_stays(pod, patterns, seen):
    pod.put(dict.fromkeys(FILES, ""))
    assert pod("show()", work_files=patterns).completes().lines == [seen]
    assert set(texts(pod.work)) == {*FILES}


def test_a_step_gets_what_its_earlier_attempts_wrote_whatever_its_work_files(pod):
    pod.put({"out/other": ""})
    body = "show(); os.makedirs('out', exist_ok=True); open('out/mine', 'a').write('x'); raise ValueError"
    assert pod(body, work_files=[]).result
    pod(body, attempt=(2, 1), work_files=[]).wait_for_line("out out/mine").process.wait()
    assert texts(pod.work) == {"out/other": "", "out/mine": "xx"}


def test_a_removed_folder_keeps_the_files_that_were_not_fetched(pod):
    pod.put({"in/a.csv": "", "in/b.txt": ""})
    pod("shutil.rmtree('in')", work_files=["in/*.csv"]).completes()
    assert texts(pod.work) == {"in/b.txt": ""}


def assert_conflict(result, name):
    assert result.phase.value == "Failed"
    assert not result.resumable
    assert name in result.message
    assert "workDirMode: Shared" in result.message


@pytest.mark.parametrize("body", ["Path('in/b').touch()", "shutil.rmtree('in'); Path('in').touch()"])
def test_writing_over_what_was_not_fetched_fails(pod, body):
    pod.put({"in/a": "a", "in/b": "b"})
    assert_conflict(pod(body, work_files=["in/a"]).result, "work_dir/in/b")
    assert texts(pod.work) == {"in/a": "a", "in/b": "b"}


@pytest.mark.parametrize(
    "ending", ["", "job.commit(1)", "try: job.commit(1)\nexcept BaseException: pass", "os.remove('total')"]
)
def test_of_two_flows_that_change_one_file_the_later_fails_and_publishes_nothing(pod, ending):
    pod.put({"total": "0"})
    late = pod(f"wait_for('go'); Path('total').write_text('2'); Path('new').touch()\n{ending}", "late")
    late.wait_for_line("waiting for go")
    pod("Path('total').write_text('1')", "early").completes()
    assert_conflict(late.go_on("go").result, "work_dir/total")
    assert not late.result.checkpointed
    assert texts(pod.work) == {"total": "1"}


def test_flows_may_make_one_folder_and_remove_one_file(pod):
    pod.put({"old": ""})
    body = "wait_for('go'); os.remove('old'); os.mkdir('out'); Path('out', job.step).touch()"
    flows = [pod(body, name).wait_for_line("waiting for go") for name in "ab"]
    for flow in flows:
        flow.go_on("go").completes()
    assert set(texts(pod.work)) == {"out/a", "out/b"}


def test_a_partition_sees_the_folder_as_its_step_found_it_and_its_own_files(pod):
    pod.put({"in/0": "zero", "in/1": "one", "note": "before"})
    body = """
        show()
        print(Path("note").read_text(), *(path.read_text() for path in sorted(Path("in").iterdir())))
        Path(f"out.{job.partition}").touch()
        Path(f"in/{job.partition}").unlink(missing_ok=True)
        if job.partition == 0:
            Path("note").write_text("after")
        return int(job.partition == job.execution == 1)
    """
    first, second = (pod(body, partition=number, partitions=2) for number in (0, 1))
    assert first.completes().lines == ["in in/0 in/1 note", "before zero one"]
    assert second.result.end_code == 1
    assert second.lines == first.lines
    pod.put({"mended": ""})
    again = pod(body, partition=1, partitions=2, attempt=(2, 1)).completes()
    assert again.lines == ["in in/0 mended note out.1", "before zero"]
    assert texts(pod.work) == {"note": "after", "out.0": "", "out.1": "", "mended": ""}
    assert not list(pod.steps.glob("main/originals.*"))


@pytest.mark.parametrize("existing", [{}, {"total": ""}])
def test_two_partitions_that_change_one_file_conflict_even_one_after_the_other(pod, existing):
    pod.put(existing)
    body = "open('total', 'a').write(str(job.partition))"
    pod(body, partition=0, partitions=2).completes()
    assert_conflict(pod(body, partition=1, partitions=2).result, "work_dir/total")
    assert texts(pod.work) == {"total": "0"}


def test_a_reused_pod_keeps_only_what_a_new_one_would_fetch(pod):
    pod.put({"big": "input", "changed": "old"})
    body = """
        show()
        facts = os.stat("big")
        print(facts.st_ino, facts.st_ctime_ns, Path("changed").read_text(), os.listdir(".."))
        Path(f"out.{job.partition}").touch()
        os.mkfifo("pipe")
        os.chmod("..", 0o755)
        Path("../stray").touch()
        if job.partition == 0:
            Path("changed").write_text("new")
    """
    reused = pod(body, partition=0, partitions=2, is_last=False)
    reused.then(body, partition=1, partitions=2, is_last=False)
    reused.then("show(); print(Path('changed').read_text())", "last", work_files=["out.*", "changed"])
    lines = reused.completes().lines
    assert lines[0] == "big changed"
    assert lines[:2] == lines[2:4]
    assert lines[4:] == ["changed out.0 out.1", "new"]


def test_a_reused_pod_sees_a_change_that_kept_the_size_and_the_time(pod):
    pod.put({"a": "0"})
    os.utime(pod.work / "a", (1, 1))
    reused = pod("pass", is_last=False)
    until(lambda: pod.server.inspect(reused.task).result, "the first step")
    body = "for text in '12': Path('a').write_text(text); os.utime('a', (1, 1)); job.commit(text)"
    pod(body, "b").completes()
    assert reused.then("print(Path('a').read_text())", "c").completes().lines == ["2"]


def test_a_copy_that_cannot_fit_fails_with_the_size_and_the_cures(pod):
    pod.put({"huge": ""})
    os.truncate(pod.work / "huge", 2**43)
    result = pod("print('ran')").result
    assert result.phase.value == "Failed"
    assert result.reason.value == "StartFailed"
    assert all(words in result.message for words in ("8,388,608 MiB", "workFiles", "workDirMode: Shared"))


def test_folders_that_are_too_deep_fail_the_step(pod):
    assert_conflict(pod("os.makedirs('a/' * 250)").result, "200 deep")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_database_that_another_thread_writes_is_whole_at_a_commit(pod, journal):
    lost = pod(f"""
        import sqlite3, threading
        def transfer():
            database = sqlite3.connect("bank.db")
            database.executescript('''
                PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF; PRAGMA cache_size = 5;
                CREATE TABLE account (cents, padding);
            ''')
            database.executemany("INSERT INTO account VALUES (0, zeroblob(2000))", [()] * 1000)
            database.commit()
            ready.set()
            while True:
                database.execute("UPDATE account SET cents = cents + 1")
                database.commit()
        ready = threading.Event()
        threading.Thread(target=transfer, daemon=True).start()
        ready.wait()
        for number in range(5):
            job.commit(number)
        lose_the_pod()
    """)
    assert lost.stored.checkpointed
    with closing(sqlite3.connect(pod.work / "bank.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT count(*), count(DISTINCT cents) FROM account").fetchone() == (1000, 1)
