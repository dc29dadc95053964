"""The examples of docs/waiting.md, and other waits and polls, with `batchline run`."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import manifest, message_ids, outcome, printed, until
from tests.support.waiting_examples import example


def joblog():
    return "".join(path.read_text() for path in Path("volume").glob("joblogs/**/part.*.log"))


@pytest.fixture
def start(batchline, save):
    started = []

    def start(spec, **parameters):
        options = [f"--param={name}={value}" for name, value in parameters.items()]
        started.append(
            batchline("run", save(manifest(spec)), "--volume=volume", "-ojson", *options, wait=False)
        )
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait(120)


def status_of(process):
    output, errors = process.communicate(timeout=120)
    assert output, errors
    return json.loads(output)["status"]


def await_text(text):
    until(lambda: text in joblog(), lambda: f"{text!r} in {joblog()}", 120)


def test_a_file_that_is_renamed_into_place_is_loaded(start, tmp_path):
    inbox = tmp_path / "in [1]*"
    inbox.mkdir()
    (inbox / "claims-2026-12-31.part").write_text("a\nb\n")
    process = start(example("claims", everySeconds=1, stableSeconds=1), inbox=inbox)
    await_text("There is none.")
    file = (inbox / "claims-2026-12-31.part").rename(inbox / "claims-2026-12-31.csv")
    assert outcome(status_of(process)) == ("Completed", None, 0, "0")
    assert printed(joblog())[-1] == f"2 {file}"


def test_a_file_that_never_comes_ends_in_a_plain_timeout(start, tmp_path):
    status = status_of(start(example("claims", timeoutSeconds=1), inbox=tmp_path / "absent"))
    assert outcome(status) == ("Failed", "WaitTimeout", 1, "TIMEOUT")
    assert status["message"].endswith(
        f"It was waiting for a file that matches {tmp_path}/absent/claims-2026-12-31*.csv. "
        f"The folder {tmp_path}/absent cannot be read: No such file or directory."
    )
    assert [line.split(" ", 2)[2] for line in joblog().splitlines()[-2:]] == [
        "BLN3011E WaitTimeout: Its timeoutSeconds ran out while it waited for the file.",
        "BLN1003I Step arrival ended Failed: end code none, exit status TIMEOUT",
    ]
    assert {line.split()[0] for line in printed(joblog())} == {"Looking", "The"}


def test_a_function_is_polled_until_the_rates_are_in(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "rates.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE rates (day)")
        process = start(example("rates", everySeconds=1), database=tmp_path / "rates.db")
        await_text("Step check ended Awaiting: exit status NOT_YET means not yet")
        database.execute("INSERT INTO rates VALUES ('2026-12-31')")
    assert (status_of(process)["phase"], printed(joblog())) == ("Completed", ["using new rates"])


@pytest.mark.parametrize("mode", ["Copied", "Shared"])
def test_a_command_is_polled_and_a_wait_finds_its_file_in_work_dir(start, mode):
    script = 'cd "$BATCHLINE_WORK_DIR"; echo >>tries; [ $(wc -l <tries) = 2 ] || exit 75'
    steps = [
        {"name": "try", "command": ["sh", "-c", script], "poll": {"when": 75, "everySeconds": 1}},
        {"name": "arrival", "wait": {"file": "tri*", "stableSeconds": 0}},
        {"name": "morning", "wait": {"until": "06:00"}},
        {"name": "count", "command": ["wc", "-l"], "args": ["$(steps.arrival.path)"]},
    ]
    parameters = {"scheduledTime": "2020-01-01T01:00:00+00:00"}
    status = status_of(start({"steps": steps, "workDirMode": mode, "parameters": parameters}))
    assert (status["phase"], status["steps"][0]["polls"]) == ("Completed", 1)
    assert printed(joblog())[-1].startswith("2 /")
    assert [mark for mark in message_ids(joblog()) if not mark.endswith("I")] == []
    assert len(list(Path("volume").glob("joblogs/**/*.log"))) == 1
