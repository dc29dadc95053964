import json
import random
from datetime import UTC, datetime

import pytest

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import completed
from batchline.protocol import report

NOW = datetime(2026, 12, 31, tzinfo=UTC)
RECORD = Record(Attempt("main", 1, 1), NOW, NOW, completed())


def test_a_report_is_read_back_for_its_own_attempt_only():
    assert report.find(report.encode([RECORD]), RECORD.attempt) == RECORD
    assert report.find(report.encode([RECORD]), Attempt("main", 1, 2)) is None


def test_a_cut_report_says_nothing():
    whole = report.encode([RECORD])
    cuts = [whole[:n] for n in range(len(whole))] + [whole[n:] for n in range(1, len(whole))]
    assert {report.find(cut, RECORD.attempt) for cut in [*cuts, b"[" * 100_000, b"null", b"7"]} == {None}


@pytest.mark.parametrize(
    "change",
    [{"phase": "Running"}, {"endCode": None}, {"endCode": 2**70}, {"exitStatus": 1}, {"message": "\ud800"}],
)
def test_a_result_that_a_status_could_not_hold_says_nothing(change):
    data = json.loads(report.encode([RECORD]))
    data["records"][0]["result"] |= change
    assert report.find(json.dumps(data), RECORD.attempt) is None


def test_a_shortened_message_fits_and_keeps_both_ends():
    dice = random.Random(1)
    for _ in range(200):
        middle = "".join(dice.choices('a"\\\x01é😀\udcff\n', k=dice.choice([10, 300, 1000, 9000])))
        short = report.shorten(f"cause {middle} cure")
        assert report.size(short) <= report.MESSAGE_BYTES
        assert (short[:5], short[-4:]) == ("cause", "cure")
        assert report.shorten(short) == short
