from dataclasses import replace

import pytest

from batchline.flow.results import completed
from batchline.runner.redaction import Secrets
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
        "raise ValueError(json.dumps(secret))",
        "sys.exit(secret)",
    ],
)
def test_a_secret_in_an_error_reaches_no_result_and_no_runner_message(run, statement):
    runner = run(
        app(f"import json, os, sys, urllib.parse\nsecret = os.environ['PASSWORD']\ndef main(): {statement}"),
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
    assert runner.outcome == crash("Exception")
    assert runner.result.outputs == {}
    assert "holds the value of a Secret" in runner.result.message


def from_secret(**values):
    return values | {f"BATCHLINE_SECRET_0_{name}": value for name, value in values.items()}


def test_the_settings_in_a_secret_may_be_in_outputs_and_the_exit_status(run, tmp_path):
    (tmp_path / "mounted").mkdir()
    (tmp_path / "mounted/username").write_text("etl_loader2\n")
    env = from_secret(
        PGDATABASE="warehouse", PGHOST="db-1.example.com", CUSTOMER="Northwind", PGPASSWORD=SECRET
    )
    value = "Northwind etl_loader2 db-1.example.com/warehouse"
    spec = body(f"batchline.context().outputs['loaded'] = {value!r}; return 'warehouse loaded'")
    result = run(spec, env=env | {"BATCHLINE_SECRETS_IN": str(tmp_path / "mounted")}).result
    assert result.exit_status == "warehouse loaded"
    assert result.outputs == {"loaded": value}


@pytest.mark.parametrize(
    ("env", "credential"),
    [
        (from_secret(PGPASSWORD="sunshine"), "sunshine"),
        (from_secret(PGPASSWORD="postgres", PGUSER="postgres"), "postgres"),
        (from_secret(PGPASSWORD="tr0ub4d"), "tr0ub4d"),
        (from_secret(STRIPE="sk_4eC39HqLyjWD"), "sk_4eC39HqLyjWD"),
        (from_secret(DATABASE="postgresql://ann:mellon-77@db/sales"), "mellon-77"),
        (from_secret(SMTP_USER="a1b2c3d4" * 4), "a1b2c3d4" * 4),
        (from_secret(PASSWORD_DB="sunshine"), "sunshine"),
        (from_secret(API_KEY_STAGE="4eC39HqLyjWD"), "4eC39HqLyjWD"),
        (from_secret(HOOK="https://example.com/T0/x7Kq"), "https://example.com/T0/x7Kq"),
        ({"DB": "sunshine", "BATCHLINE_SECRET_KEY_0_password": "sunshine"}, "sunshine"),
    ],
)
def test_a_credential_is_known_by_its_name_or_its_form(env, credential):
    result = Secrets(env).cleaned(replace(completed(), outputs={"used": f"x {credential} y"}))
    assert result.phase.value == "Failed"
    assert credential not in repr(result)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CASSANDRA_KEYSPACE", "analytics"),
        ("API_URL", "https://api.example.com"),
        ("SMTP_USER", "reports@example.com"),
        ("KAFKA_BROKERS", "kafka-1:9092,kafka-2:9092"),
        ("DB_HOST_2", "db-2.example.com"),
        ("SECRET_NAME", "prod/billing"),
    ],
)
def test_a_setting_is_known_by_its_name_or_its_form(name, value):
    result = replace(completed(), outputs={"used": value})
    assert Secrets(from_secret(**{name: value})).cleaned(result) == result


def test_a_mounted_secret_is_hidden_line_by_line_and_the_step_sees_no_copies(run, tmp_path):
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/key.pem").write_text("first-line\nsecond-line\n")
    copies = "[name for name in os.environ if 'BATCHLINE_SECRET' in name]"
    spec = body(f"print({copies}); sys.exit('1: ' + open('keys/key.pem').read())")
    runner = run(spec, env={**ENV, "BATCHLINE_SECRETS_IN": str(tmp_path / "keys")})
    assert runner.result.message == "SystemExit: 1: [secret] [secret]"
    assert runner.lines[0] == "[]"


@pytest.mark.parametrize("token", ["c2VjcmV0IHZhbHVl==", "c2Vj" * 40, "c2Vj/" * 9 + "="])
def test_a_secret_written_as_the_outputs_file_does_not_come_out(run, token):
    runner = run(
        {"command": ["sh", "-c", "echo $BARE >$BATCHLINE_OUTPUTS"]},
        env={"BARE": token, "BATCHLINE_SECRET_0": token},
    )
    assert runner.outcome == crash("Exception")
    assert "c2Vj" not in repr(runner.result)
