from datetime import UTC, datetime, timedelta

from batchline_operator.control.pods.pending import Refusal
from batchline_operator.kube.cache import Key
from batchline_operator.kube.job.quota import ADMISSION_LAG, WAITER_EXPIRY, QuotaWaitList
from tests.support.decisions import MAIN

KEYS = [Key("BatchJob", "default", str(number)) for number in range(9)]
FIRST, SECOND = KEYS[:2]


def refusal(requested="pods=1"):
    return {MAIN: Refusal(403, f"exceeded quota: team, requested: {requested}, used: x=1, limited: x=1")}


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


def change_quota(wait_list, *, deleted=False):
    wait_list.on_event({"metadata": {"namespace": "default"}}, deleted=deleted)


def two_waiting():
    woken = []
    wait_list = QuotaWaitList(woken.append)
    wait_list.note_pass(FIRST, ago(20), refusal())
    wait_list.note_pass(SECOND, ago(10), refusal())
    return wait_list, woken


def test_a_change_of_quota_wakes_the_waiting_in_turn_until_a_few_are_refused():
    woken = []
    wait_list = QuotaWaitList(woken.append)
    for number in reversed(range(9)):
        wait_list.note_pass(KEYS[number], ago(20 - number), refusal())
    change_quota(wait_list)
    for number, key in enumerate(woken):
        wait_list.note_pass(key, ago(0), refusal() if number else {})
    assert woken == KEYS[:4]


def test_quota_that_is_freed_just_after_the_oldest_was_refused_does_not_go_to_the_next():
    wait_list, woken = two_waiting()
    change_quota(wait_list)
    wait_list.note_pass(FIRST, ago(0), refusal())
    assert woken == [FIRST, SECOND]
    assert (wait_list.held_back(FIRST, [MAIN]), wait_list.held_back(SECOND, [MAIN])) == ({}, refusal())


def test_a_job_that_lacks_something_else_is_not_held_back():
    wait_list, woken = two_waiting()
    wait_list.note_pass(FIRST, ago(0), refusal("requests.cpu=8"))
    wait_list.note_pass(FIRST, ago(0), refusal("requests.cpu=8"))
    assert (woken, wait_list.held_back(SECOND, [MAIN])) == ([FIRST, SECOND], {})


def test_the_next_is_woken_when_the_oldest_starts_out_of_turn():
    wait_list, woken = two_waiting()
    wait_list.note_pass(FIRST, ago(0), {})
    assert (woken, wait_list.held_back(SECOND, [MAIN])) == ([SECOND], {})


def test_a_job_that_the_operator_cannot_go_on_with_holds_nobody_back_for_long():
    wait_list, _ = two_waiting()
    wait_list.note_pass(FIRST, ago(0) - WAITER_EXPIRY, refusal())
    assert wait_list.held_back(SECOND, [MAIN]) == {}


def test_a_refusal_around_a_change_of_quota_is_tried_once_more():
    wait_list, began = QuotaWaitList(lambda _: None), ago(0)
    change_quota(wait_list, deleted=True)
    again = wait_list.note_pass(FIRST, began, refusal())
    assert began <= again - ADMISSION_LAG <= ago(0)
    assert wait_list.note_pass(FIRST, again - ADMISSION_LAG / 2, refusal()) == again
    assert wait_list.note_pass(FIRST, again, refusal()) is None
