import pytest

from tests.support import app
from tests.support.endings import body, crash

SECRET = "p@ss'w\\ord-é"
ENV = {"PASSWORD": SECRET, "BATCHLINE_SECRET_0_PASSWORD": SECRET, "BATCHLINE_SECRET_0_DEBUG": "1"}


def runner_lines(runner):
    return [line for line in runner.joblog.splitlines() if " BLN" in line[:40]]


@pytest.mark.parametrize(
    "statement",
    [
        "raise ValueError(secret)",
        "raise KeyError(secret)",
        "raise OSError(secret.encode())",
        "raise ConnectionError('postgresql://ann:' + urllib.parse.quote(secret, safe='') + '@db')",
        "raise ValueError('x' * 430 + secret * 500)",
        "sys.exit(secret)",
    ],
)
def test_a_secret_in_an_error_reaches_no_result_and_no_runner_message(run, statement):
    runner = run(
        app(f"import os, sys, urllib.parse\nsecret = os.environ['PASSWORD']\ndef main(): {statement}"),
        env=ENV,
    )
    assert "[secret]" in runner.result.message
    told = [
        runner.result.message,
        *runner_lines(runner),
        next(runner.volume.glob("state/*/*/*/*.json")).read_text(),
    ]
    assert not any(part in text for text in told for part in ("p@s", "p%40", "ord-"))


@pytest.mark.parametrize(
    "statement",
    ["return os.environ['PASSWORD']", "batchline.context().outputs['o'] = os.environ['PASSWORD']"],
)
def test_a_secret_is_refused_as_an_exit_status_or_an_output(run, statement):
    runner = run(body(statement), env=ENV)
    assert (runner.outcome, runner.result.outputs) == (crash("Exception"), {})
    assert "holds the value of a Secret" in runner.result.message


def test_a_mounted_secret_is_hidden_line_by_line_and_the_step_sees_no_copies(run, tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/key.pem").write_text("first-line\nsecond-line\n")
    copies = "[name for name in os.environ if 'BATCHLINE_SECRET' in name]"
    spec = body(f"print({copies}); sys.exit('1: ' + open('keys/key.pem').read())")
    runner = run(spec, env={**ENV, "BATCHLINE_SECRETS_IN": str(tmp_path / "keys")})
    assert (runner.result.message, runner.lines[0]) == ("SystemExit: 1: [secret] [secret]", "[]")


@pytest.mark.parametrize("token", ["c2VjcmV0IHZhbHVl==", "c2Vj" * 40, "c2Vj/" * 9 + "="])
def test_a_secret_written_as_the_outputs_file_does_not_come_out(run, token):
    runner = run(
        {"command": ["sh", "-c", "echo $BARE >$BATCHLINE_OUTPUTS"]},
        env={"BARE": token, "BATCHLINE_SECRET_0": token},
    )
    assert (runner.outcome, "c2Vj" in repr(runner.result)) == (crash("Exception"), False)
