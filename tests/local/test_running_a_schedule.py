import json
import signal
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from batchline.flow.results import Phase, Reason
from batchline_operator.api.date_record import DateRecord
from batchline_operator.cli.commands.without_a_cluster import run_command
from batchline_operator.control.waits import AwaitedDate
from batchline_operator.local import chosen_run
from batchline_operator.local.dates import LocalDates
from batchline_operator.local.file_schedules import FileSchedules
from batchline_operator.manifest_files import choosing
from batchline_operator.store.date_records import DateRecords
from tests.support import manifest, outcome

JOB = {"command": ["true"]}
WEEKDAYS = {"schedule": "0 1 * * *", "calendar": {}, "job": JOB}
MONDAY = datetime(2026, 12, 14, 9, tzinfo=UTC)


def schedule(name, **spec):
    return manifest(spec, name, "BatchSchedule")


def using(name):
    return {"jobs": [{"name": "a", "jobFrom": name}]}


def chosen(*documents, day=None):
    return chosen_run.from_document(documents[0], FileSchedules(documents), day, MONDAY)


@pytest.mark.parametrize(
    ("documents", "name", "index"),
    [
        ([schedule("a", **WEEKDAYS), manifest(JOB)], None, 1),
        ([schedule("a", job=JOB), schedule("b", **WEEKDAYS)], None, 1),
        ([schedule("a", job=JOB), schedule("b", chain=using("a"))], None, 1),
        ([schedule("a", job=JOB), manifest(JOB)], "a", 0),
        ([manifest(JOB, "a"), schedule("a", job=JOB)], "schedule/a", 1),
    ],
)
def test_which_of_a_files_objects_runs(documents, name, index):
    assert choosing.to_run(documents, name) is documents[index]


def test_the_date_is_todays_by_the_schedules_zone_calendar_and_offset():
    spec = {**WEEKDAYS, "timeZone": "Asia/Tokyo", "dateOffset": -1, "calendar": {"configMap": "days"}}
    days = {"kind": "ConfigMap", "metadata": {"name": "days"}, "data": {"closed": "2026-12-11"}}
    assert chosen(schedule("a", **spec), days).run.spec.data["parameters"] == {
        "scheduledDate": "2026-12-10",
        "scheduledTime": "2026-12-14T01:00:00+09:00",
    }


@pytest.mark.parametrize(
    ("documents", "words", "cause"),
    [
        ([schedule("a", **WEEKDAYS), schedule("b", **WEEKDAYS)], [], "name one of schedule/a, schedule/b"),
        ([schedule("night", **WEEKDAYS)], ["nihgt"], "did you mean night?"),
        (
            [schedule("a", **WEEKDAYS)],
            ["--date=2026-12-12"],
            "never fires for 2026-12-12. It does for 2026-12-11 and 2026-12-14",
        ),
        ([schedule("a", **WEEKDAYS)], ["--param=scheduledDate=2026-12-12"], "never fires for 2026-12-12"),
        ([schedule("a", job=JOB)], ["--date=2026-02-30"], "--date: '2026-02-30' is not a date"),
        ([schedule("a", job=JOB)], ["--date=2026-02-03", "--param=scheduledDate=2026-02-04"], "differ"),
        ([manifest(JOB)], ["--date=2026-12-14"], "--date goes with a BatchSchedule"),
        ([schedule("a", job=JOB, calendar={"configMap": "days"})], [], "must also hold ConfigMap days"),
        ([schedule("a", chain=using("b"))], [], "must also hold BatchSchedule b"),
        ([schedule("a", chain=using("b")), schedule("b", job={})], [], "BatchSchedule b: spec.job"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_cause(save, tmp_path, documents, words, cause):
    result = CliRunner().invoke(run_command, [str(tmp_path / save(*documents)), *words])
    assert result.exit_code != 0
    assert cause in result.stderr


def test_a_wait_goes_by_the_volumes_record_and_the_files_schedule(tmp_path):
    documents = [schedule("own", job=JOB), schedule("other", **WEEKDAYS)]
    dates = LocalDates(tmp_path, chosen(*documents), FileSchedules(documents), "run {} {}".format)
    friday, saturday = date(2026, 12, 11), date(2026, 12, 12)
    assert dates.look_up(AwaitedDate("other", saturday, False)).reason is Reason.INVALID_SPEC
    for name in ("other", "in-another-file"):
        awaited = AwaitedDate(name, friday, False)
        assert dates.look_up(awaited).endswith(f"run {name} 2026-12-11")
        for phase in (Phase.RUNNING, Phase.STOPPED, Phase.FAILED):
            DateRecords(tmp_path, "default").merge(name, DateRecord().with_results({friday: phase}))
            assert dates.look_up(awaited).endswith("--restart")
        DateRecords(tmp_path, "default").merge(name, DateRecord().with_results({friday: Phase.COMPLETED}))
        assert dates.look_up(awaited).phase is Phase.COMPLETED


def test_ctrl_c_ends_a_wait_and_a_restart_keeps_the_date_and_takes_the_edited_stored_job(batchline, save):
    jobs = [{"name": "gate", "after": [], "wait": {"schedule": "other"}}, {"name": "a", "jobFrom": "stored"}]

    def file(word):
        stored = {"command": ["echo", word], "args": ["$(params.scheduledDate)"]}
        return save(schedule("own", chain={"jobs": jobs}), schedule("stored", job=stored))

    waiting = batchline("run", file("old"), "--date=2026-12-11", "-o", "json", wait=False)
    assert waiting.stderr.readline().endswith("batchline run FILE other --date 2026-12-11\n")
    waiting.send_signal(signal.SIGINT)
    output, told = waiting.communicate(timeout=60)
    stopped = json.loads(output)
    assert (waiting.returncode, stopped["kind"]) == (251, "BatchChain")
    assert "It waits" not in told
    records, day = DateRecords(Path(".batchline"), "default"), date(2026, 12, 11)
    assert records.read("own").result(day) is Phase.STOPPED

    assert "has not been run" in batchline("run", file("new"), "--date=2026-12-10", "--restart").stderr
    records.merge("other", DateRecord().with_results({day: Phase.COMPLETED}))
    again = batchline("run", file("new"), "--date=2026-12-11", "--restart", "-o", "json")
    completed = json.loads(again.stdout)
    assert outcome(completed["status"]) == ("Completed", None, 0, "0")
    assert "| new 2026-12-11" in again.stderr
    assert completed["spec"]["parameters"] == stopped["spec"]["parameters"]
    assert records.read("own").result(day) is Phase.COMPLETED


def test_a_late_job_says_so_and_prints_its_notice_once_and_a_poll_says_once_what_it_waits_for(
    batchline, save
):
    spec = {
        "command": ["sh", "-c", "echo >> looks; [ $(wc -l < looks) = 4 ]"],
        "poll": {"when": 1, "everySeconds": 1},
        "lateAfterSeconds": 1,
        "notify": [{"to": "pager"}],
    }
    ran = batchline("run", save(manifest(spec)))
    assert ran.returncode == 0
    texts = ("It waits for an exit status other than 1", "job: It had not completed by", "Notice for pager")
    assert [ran.stderr.count(text) for text in texts] == [1, 1, 1]
