import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import completed, ended_with
from batchline.protocol import report
from batchline.protocol.report import Trail

NOW = datetime(2026, 12, 31, tzinfo=UTC)
RECORD = Record(Attempt("main", 1, 1), NOW, NOW, completed())


def test_a_trail_is_read_back_as_it_was_written_and_stays_under_3_kb():
    dice = random.Random(1)
    results = [completed(), completed("0"), ended_with(4, [0]), replace(completed(), outputs={"é": "x" * 90})]
    worst = replace(completed("s" * 200), outputs={"a": "x" * 1020}, message="m" * 5000)
    for _ in range(200):
        records, time, partitioned = [], NOW, dice.random() < 0.5
        while not records or (report.has_room_after(records) and dice.random() < 0.97):
            number, end = len(records), time + timedelta(seconds=dice.choice([0, 1, 90000]))
            attempt = Attempt(
                "step" if partitioned else f"s{number}",
                3,
                1 if records else 2,
                number if partitioned else None,
            )
            records.append(Record(attempt, time, end, dice.choice(results)))
            time = end + timedelta(seconds=dice.choice([0, 1]))
        records[-1] = report.fitted(replace(records[-1], result=worst))
        trail = Trail(tuple(records), final=dice.random() < 0.5)
        assert (report.decode(report.encode(trail)), len(report.encode(trail)) <= 3072) == (trail, True)


def test_a_cut_report_says_nothing():
    whole = report.encode(Trail([RECORD, replace(RECORD, attempt=Attempt("next", 1, 1))]))
    cuts = [whole[:n] for n in range(len(whole))] + [whole[n:] for n in range(1, len(whole))]
    assert {report.decode(cut) for cut in [*cuts, b"[" * 100_000, b"null", b"7"]} == {None}


@pytest.mark.parametrize(
    "passed", [7, [7], [[]], [[[], 0, 0]], [["a", "b", 0]], [["a", 0, 1e99]], [["a", 0, 0, 7]], {"abc": 1}]
)
def test_a_forged_trail_says_nothing(passed):
    assert report.decode(json.dumps(json.loads(report.encode(Trail([RECORD]))) | {"passed": passed})) is None


@pytest.mark.parametrize(
    "change",
    [{"phase": "Running"}, {"endCode": None}, {"endCode": 2**70}, {"exitStatus": 1}, {"message": "\ud800"}],
)
def test_a_result_that_a_status_could_not_hold_says_nothing(change):
    data = json.loads(report.encode(Trail([RECORD])))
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
