"""What `batchline approve`, `reject`, `status` and `list` show and send, with the operator's decisions."""

import asyncio
import io
import re
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import click
import pytest

from batchline.flow.results import Phase, completed
from batchline_operator.api.annotation_keys import ANSWER
from batchline_operator.cli import approve, listing, status
from batchline_operator.cli.commands.looking import list_command
from batchline_operator.cli.main import batchline
from batchline_operator.control.approvals import open_questions
from batchline_operator.remote import answering, delivering
from batchline_operator.remote.session import UserError
from tests.support.approvals import answer, answer_to, approval, asks
from tests.support.scripted_run import ScriptedRun, job, step


class Cluster:
    """Stands in for the API server of a scripted run, where the user is bob."""

    def __init__(self, run, monkeypatch, meanwhile=lambda: None):
        self.run, self.patches, self.meanwhile = run, [], meanwhile
        monkeypatch.setattr(delivering, "wait_until", self.wait_until)
        monkeypatch.setattr(delivering, "run_of", lambda found: found)

    async def request(self, method, path, body):
        return {"status": {"userInfo": {"username": "bob"}}}

    async def annotate(self, path, uid, changes):
        self.patches.append(changes)
        self.run.state.annotate(self.run.state.root, changes)

    async def wait_until(self, session, run, condition):
        self.meanwhile()
        assert condition(self.run.reconcile().state.root)
        return self.run.state.root

    def answer(self, question, *, approved=True):
        session = SimpleNamespace(client=self, reason="checked")
        asyncio.run(answering.answer(session, self.run.state.root, question, approved=approved))


def two_questions():
    return ScriptedRun(job(approval(name="bank", after=[]), approval(name="tax", after=[])))


def test_the_question_is_chosen_by_its_name_or_digest():
    root = two_questions().state.root
    bank, tax = open_questions(root.status)
    assert answering.choose_question(root, "tax", None) == tax
    assert answering.choose_question(root, None, bank.digest) == bank
    for name, digest, error in [
        (None, None, "several approvals. Add one of: bank, tax"),
        ("banks", None, "did you mean bank?"),
        ("tax", bank.digest, f"does not have the digest {bank.digest}"),
    ]:
        with pytest.raises(UserError, match=error):
            answering.choose_question(root, name, digest)
    with pytest.raises(UserError, match="job/job is Running, and does not wait for approval"):
        answering.choose_question(ScriptedRun(job("a", approval())).state.root, None, None)


def test_answers_change_no_other_annotation(monkeypatch):
    cluster = Cluster(run := two_questions(), monkeypatch)
    bank, tax = open_questions(run.status)
    cluster.answer(bank)
    cluster.answer(tax, approved=False)
    assert (run.status.failed_step, run.status.message) == ("tax", "Step tax: bob rejected it. checked")
    assert [list(each) for each in cluster.patches] == [[ANSWER]] * 2


def test_a_refusal_is_reported_and_the_answer_taken_back(monkeypatch):
    cluster = Cluster(run := two_questions(), monkeypatch)
    shown = open_questions(run.status)[0]
    run.annotate(stop="true").restart()
    with pytest.raises(UserError, match="The operator refused it: it answers something other than"):
        cluster.answer(shown)
    assert (asks(run), ANSWER in run.state.root.annotations) == ("bank tax", False)


def test_an_answer_that_another_has_replaced_is_not_reported_as_taken(monkeypatch):
    bank = open_questions((run := two_questions()).status)[0]
    cluster = Cluster(run, monkeypatch, lambda: run.annotate(answer=answer_to(bank, user="eve")))
    with pytest.raises(UserError, match="Your answer does not count"):
        cluster.answer(bank, approved=False)


@pytest.mark.parametrize(
    ("typed", "is_terminal", "yes", "waiting"),
    [
        ("y\n", True, False, "tax"),
        ("\n", True, False, "bank tax"),
        ("", True, True, "tax"),
        ("", False, False, "tax"),
    ],
)
def test_the_command_shows_the_question_and_asks_on_a_terminal(
    monkeypatch, capsys, typed, is_terminal, yes, waiting
):
    async def find_run(session, name):
        return run.state.root

    session = SimpleNamespace(client=Cluster(run := two_questions(), monkeypatch), reason="")
    monkeypatch.setattr(approve.lookup, "find_run", find_run)
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(typed))
    keyboard.isatty = lambda: is_terminal
    with suppress(UserError):
        asyncio.run(approve._answer(session, "job", "bank", None, approved=True, asks=not yes))
    assert "bank of job/job waits for approval" in "".join(capsys.readouterr())
    assert asks(run) == waiting


def manifest_of(run, namespace="default"):
    root = run.state.root
    return {
        "kind": root.kind.name,
        "metadata": {"name": "job", "namespace": namespace, "uid": root.uid, "generation": 1}
        | {"resourceVersion": "1", "creationTimestamp": "2026-12-31T23:59:00Z"},
        "spec": root.spec.data,
        "status": root.status.to_json(),
    }


def test_list_shows_the_runs_that_await_approval_in_every_namespace(monkeypatch, capsys):
    runs = {
        "asking": two_questions(),
        "chain": ScriptedRun({"jobs": [approval()]}),
        "earlier": ScriptedRun(job("a", approval())),
        "later": answer(ScriptedRun(job(approval(), "a"))),
        "other-wait": ScriptedRun(job(step("w", wait={"until": "06:00"}))),
        "stopped": two_questions().annotate(stop="true"),
    }

    async def list_manifests(session, kinds, namespace, selector):
        assert (kinds, namespace) == (["BatchJob", "BatchChain"], None)
        return [manifest_of(run, name) for name, run in runs.items()]

    monkeypatch.setattr(listing.lookup, "list_manifests", list_manifests)
    arguments = list_command.make_context("list", ["-A", "--awaiting-approval"]).params
    asyncio.run(listing.list_.__wrapped__(None, **arguments))
    assert [re.split("  +", line)[:3] for line in capsys.readouterr().out.splitlines()[1:]] == [
        ["asking", "job/job", "Running (Awaiting), to approve: bank tax"],
        ["chain", "chain/job", "Running (Awaiting), to approve: ok"],
    ]


def page(run):
    with click.Context(batchline):
        return click.unstyle(asyncio.run(status._render(SimpleNamespace(client=None), manifest_of(run))))


def test_status_shows_the_question_and_then_who_answered():
    run = ScriptedRun(job("sum", approval(), step("pay"), parameters={"to": "a\nb\u202e"}))
    run.end("sum", replace(completed(), outputs={"total": "\x1b[8m7"}))
    (question,), shown = open_questions(run.status), page(run)
    assert shown.split("\n\n")[-1].splitlines() == [
        f"ok waits for approval. Digest: {question.digest}",
        "  Parameters:",
        "    to = a\\nb\\u202e",
        "  Outputs before it:",
        "    sum.total = \\x1b[8m7",
        f"To approve: batchline approve job/job -n default ok --digest {question.digest}",
        f"To reject:  batchline reject job/job -n default ok --digest {question.digest}",
    ]

    shown = page(answer(run, user="b\x9bob", reason="fine").run_to_end())
    assert (run.status.phase, "To approve" in shown) == (Phase.COMPLETED, False)
    assert shown.splitlines()[-1] == '2026-12-31 23:59:00Z  Approved ok by b\\x9bob. Reason: "fine"'
    assert next(line for line in shown.splitlines() if line.startswith("ok ")).endswith("by b\\x9bob")
