import json
import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import completed
from batchline.protocol import report
from batchline.protocol.report import Report

NOW = datetime(2026, 12, 31, tzinfo=UTC)
RECORD = Record(Attempt("main", 1, 1), NOW, NOW, completed())


def test_a_report_is_read_back_as_it_was_written_and_stays_under_2_kb():
    worst = replace(completed("s" * 200), outputs={"a": "x" * 1020}, message="m" * 5000)
    largest = report.with_message_fitted(
        replace(RECORD, attempt=Attempt("s" * 63, 999, 99, 9999), result=worst)
    )
    for record in (None, Record(RECORD.attempt, NOW), RECORD, largest):
        data = report.encode(Report(record))
        assert report.decode(data) == Report(record)
        assert len(data) <= 2048


def test_a_cut_report_says_nothing():
    whole = report.encode(Report(RECORD))
    cuts = [whole[:n] for n in range(len(whole))] + [whole[n:] for n in range(1, len(whole))]
    assert {report.decode(cut) for cut in [*cuts, b"[" * 100_000, b"null", b"7"]} == {None}


@pytest.mark.parametrize("change", [{"record": 7}, {"record": []}, {"record": {"abc": 1}}, {"version": 1}])
def test_a_forged_report_or_one_of_another_version_says_nothing(change):
    assert report.decode(json.dumps(json.loads(report.encode(Report(RECORD))) | change)) is None


@pytest.mark.parametrize(
    "change",
    [{"phase": "Running"}, {"endCode": None}, {"endCode": 2**70}, {"exitStatus": 1}, {"message": "\ud800"}],
)
def test_a_result_that_a_status_could_not_hold_says_nothing(change):
    data = json.loads(report.encode(Report(RECORD)))
    data["record"]["result"] |= change
    assert report.decode(json.dumps(data)) is None


def test_a_shortened_message_fits_and_keeps_both_ends():
    dice = random.Random(1)
    for _ in range(200):
        middle = "".join(dice.choices('a"\\\x01é😀\udcff\n', k=dice.choice([10, 300, 1000, 9000])))
        short = report.shorten(f"cause {middle} cure")
        assert report.size(short) <= report.MESSAGE_BYTES
        assert (short[:5], short[-4:]) == ("cause", "cure")
        assert report.shorten(short) == short
