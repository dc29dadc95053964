import json
import re
import signal
from pathlib import Path

from tests.support import ROOT, app, is_alive, manifest, outcome, printed, until

STEPS = {
    "steps": [{"name": name, "command": ["sh", "-c", f"echo {name}; ! test -e {name}.bad"]} for name in "abc"]
}
SLEEPER = app("""
    import batchline, os, pathlib, time
    def main():
        if batchline.context().execution == 1:
            pathlib.Path("pid.new").write_text(str(os.getpid()))
            os.rename("pid.new", "pid")
            time.sleep(600)
""")


def test_restart_skip_and_from(batchline, save):
    def ran(*options):
        done = batchline("run", save(manifest(STEPS)), *options)
        return "".join(printed(done.stdout)), done.returncode

    assert ran("--restart") == ("", 252)
    Path("b.bad").touch()
    Path("c.bad").touch()
    assert [ran(), ran("--restart"), ran("--restart", "--skip", "b")] == [("ab", 1), ("b", 1), ("c", 1)]
    Path("b.bad").unlink()
    Path("c.bad").unlink()
    assert [ran("--restart", "--from", "x"), ran("--restart", "--from", "a"), ran("--restart")] == [
        ("", 252),
        ("abc", 0),
        ("", 252),
    ]
    assert sorted(path.name for path in Path(".batchline").glob("joblogs/*/*/*/*")) == [
        f"execution.{n}" for n in "1234"
    ]


def test_a_second_ctrl_c_forces_the_stop(batchline, save):
    process = batchline("run", save(manifest(SLEEPER)), "-o", "json", wait=False)
    until(Path("pid").exists, "the step to start")
    process.send_signal(signal.SIGINT)
    assert any("Ctrl+C again" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    status = json.loads(process.communicate(timeout=60)[0])["status"]
    assert (process.returncode, outcome(status)) == (251, ("Stopped", "Killed", None, "STOPPED"))


def test_a_live_job_is_not_run_twice_and_a_killed_one_restarts(batchline, save):
    file = save(manifest(SLEEPER))
    process = batchline("run", file, wait=False)
    until(Path("pid").exists, "the step to start")
    for options in ([], ["--restart"]):
        second = batchline("run", file, *options)
        assert second.returncode == 252
        assert "running already" in second.stderr
    process.kill()
    process.communicate()
    assert batchline("run", file, "--restart").returncode == 0
    assert not is_alive(Path("pid").read_text())


def test_a_damaged_status_is_named(batchline, save):
    Path("a.bad").touch()
    batchline("run", save(manifest(STEPS)))
    Path(".batchline/local/batchjob.job/run.json").write_text("{}")
    again = batchline("run", "job.yaml", "--restart")
    assert again.returncode == 252
    assert "run.json is damaged" in again.stderr


def example_in(page, name):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return next(block for block in blocks if f"{{name: {name}}}" in block)


def test_the_manuals_gate_pays_only_once_the_books_balance(batchline, tmp_path):
    (tmp_path / "job.yaml").write_text(example_in("stop-and-restart.md", "payments"))
    (tmp_path / "books").mkdir()
    (tmp_path / "books/check.py").write_text("def main(): return open('answer').read()")
    (tmp_path / "books/pay.py").write_text("def main(): print('paid')")
    seen = []
    for answer, flags in (("UNBALANCED", []), ("UNBALANCED", ["--restart"]), ("OK", ["--restart"])):
        (tmp_path / "answer").write_text(answer)
        done = batchline("run", "job.yaml", *flags)
        seen.append((done.returncode, printed(done.stdout)))
    assert seen == [(251, []), (251, []), (0, ["paid"])]


def test_the_manuals_chain_hands_an_output_on_as_a_parameter(batchline, tmp_path):
    (tmp_path / "job.yaml").write_text(example_in("batchchain.md", "sales"))
    (tmp_path / "sales").mkdir()
    for name, line in (
        ("gate", "job.outputs['day'] = '31'"),
        ("load", "print(job.parameters['file']); return 3"),
    ):
        (tmp_path / f"sales/{name}.py").write_text(
            f"import batchline\ndef main(): job = batchline.context(); {line}"
        )
    assert printed(batchline("run", "job.yaml").stdout) == ["/inbox/31.csv"]
    refused = batchline("run", "job.yaml", "--restart", "--skip", "load.mian")
    assert refused.returncode == 252
    assert "did you mean main?" in refused.stderr
    typed = batchline("run", "job.yaml", "--restart", "--param", "file=$(params.inbox)")
    assert printed(typed.stdout) == ["$(params.inbox)"]
