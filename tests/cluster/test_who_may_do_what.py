"""What the holders of each role can and cannot do to names and approvals.

The work that an approval guards is a second approval, which shows that it was reached and needs no pod.
"""

import json
from datetime import UTC, datetime

import pytest

from tests.support import manifest, until
from tests.support.cluster import CLAIM, JOBS
from tests.support.cluster_users import User, approval, forbidden

NODES = [approval("sign-off", notSubmitter=True), approval("pay")]
GUARDED = {"parameters": {"limit": "10"}, "steps": NODES}
OPEN = {"steps": [approval("sign-off")]}
DRY = "?dryRun=All"
NO_RIGHT, OWN_NAME, GIVE_NAME = "cannot (create|patch) resource", "your own user name", "give your name"


def holder_of(role):
    @pytest.fixture(scope="module")
    def user(ns, tmp_path_factory):
        return User(ns, role, tmp_path_factory.mktemp("user"))

    return user


viewer, editor, approver, admin = map(holder_of, ("view", "edit", "batchline-approver", "admin"))


def test_only_an_approver_or_an_admin_answers_and_only_in_their_own_name(viewer, editor, approver, admin):
    editor.start("roles", GUARDED)
    question = viewer.question("roles", "sign-off")
    for user in (viewer, approver):
        with forbidden(NO_RIGHT):
            user.start("other", OPEN)
    with forbidden(NO_RIGHT):
        viewer.ask("roles", "stop", "true")
    for user, by, cause in [
        (viewer, viewer, NO_RIGHT),
        (editor, editor, "takes the verb approve"),
        (editor, approver, "takes the verb approve"),
        (approver, admin, OWN_NAME),
        (admin, approver, OWN_NAME),
    ]:
        for approved in (True, False):
            with forbidden(cause):
                user.answer("roles", question, by.user, approved=approved)
    assert "roles" in approver.batchline("list", "--awaiting-approval").stdout
    assert "To approve: batchline approve" in approver.batchline("status", "roles").stdout
    approver.batchline("approve", "roles", "--reason", "The totals agree")
    admin.answer("roles", viewer.question("roles", "pay"))
    assert viewer.finished("roles")["phase"] == "Completed"
    assert viewer.requesters("roles", "Submit") == [{"user": editor.user}]
    assert viewer.requesters("roles", "Approve") == [
        {"user": approver.user, "reason": "The totals agree"},
        {"user": admin.user},
    ]
    assert "roles" not in approver.batchline("list", "--awaiting-approval").stdout


@pytest.mark.parametrize("kind", ["job", "chain"])
def test_an_approver_changes_nothing_but_the_answer(editor, approver, kind):
    if kind == "chain":
        editor, approver = editor.chains, approver.chains
    name = f"narrow-{kind}"
    editor.start(name, {"jobs" if kind == "chain" else "steps": NODES})
    question = approver.question(name, "sign-off")
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "0"}
    for change in [
        {"spec": {"parameters": {"limit": "999999"}}},
        {"metadata": {"annotations": {"batchline.dev/stop": "true"}}},
        {"metadata": {"annotations": {"batchline.dev/submitted-by": None}}},
        {"metadata": {"annotations": {"note": "a"}}},
        {"metadata": {"labels": {"a": "b"}}},
        {"metadata": {"finalizers": ["example.com/keep"]}},
        {"metadata": {"ownerReferences": [owner]}},
    ]:
        # Some clusters have an admission plugin that refuses the owner first.
        with forbidden("can change only batchline.dev/answer|cannot set an ownerRef"):
            approver.patch(approver.plural, name, change)
    with forbidden("cannot delete"):
        approver.delete(approver.plural, name)
    with forbidden(NO_RIGHT):
        approver.patch(approver.plural, f"{name}/status", {"status": {"phase": "Completed"}})
    approver.answer(name, question, approved=False)
    assert approver.finished(name)["exitStatus"] == "REJECTED"


def test_nobody_gives_anothers_name(editor, approver, admin):
    editor.start("names", OPEN)
    editor.schedules.submit("names", {"job": OPEN})
    chain = editor.chains.start("names", {"jobs": NODES})
    owner = {"apiVersion": chain["apiVersion"], "kind": "BatchChain", "name": "names", "controller": True}
    as_its_job = manifest(OPEN) | {
        "metadata": {"name": "false", "ownerReferences": [{**owner, "uid": chain["metadata"]["uid"]}]}
    }
    editor.question("names", "sign-off")
    for user in (editor, admin):
        with forbidden(OWN_NAME):
            user.start("false", OPEN, approver.user)
        with forbidden(OWN_NAME):
            user.annotate("names", submitted_by=f"{user.user}x")
        for view, requests in ((user, "stop restart abandon"), (user.schedules, "backfill abandon")):
            for request in requests.split():
                with forbidden(OWN_NAME):
                    view.ask("names", request, "true", approver.user)
        with forbidden("only the operator may give a job to a chain"):
            user.create("batchjobs", "false", **as_its_job)


def test_plain_kubectl_is_an_unknown_user_whatever_name_is_left_from_an_earlier_request(editor, admin):
    unknown = {"manager": "kubectl-annotate"}
    admin.start("plain", OPEN)
    admin.question("plain", "sign-off")
    admin.stopped("plain")
    editor.annotate("plain", stop=None)
    with forbidden("left from an earlier request"):  # It would be the very request that the name is for.
        editor.annotate("plain", stop="true")
    admin.ask("plain", "restart")
    admin.question("plain", "sign-off", 2)
    editor.kubectl("annotate", "batchjob/plain", "batchline.dev/stop=true")
    editor.finished("plain")
    editor.kubectl("annotate", "--overwrite", "batchjob/plain", "batchline.dev/restart=again")
    for action in ("Restart", "Stop"):
        assert editor.requesters("plain", action, 2) == [{"user": admin.user}, unknown]


def test_nobody_approves_what_they_submitted_or_restarted(editor, approver, admin):
    for view, spec in [
        (admin, GUARDED),
        (admin.chains, {"jobs": NODES}),
        (admin, {"steps": [{"name": "both", "split": ["a"]}], "flows": [{"name": "a", "steps": NODES}]}),
    ]:
        with forbidden(GIVE_NAME):
            view.start("nameless", spec, by=False)
    admin.start("own", GUARDED)
    question = admin.question("own", "sign-off")
    assert "another must approve" in admin.refusal("own", admin.answer("own", question))
    approver.answer("own", question)
    assert admin.requesters("own", "Approve") == [{"user": approver.user}]

    editor.start("again", GUARDED, by=False)
    editor.question("again", "sign-off")
    editor.stopped("again")
    with forbidden(GIVE_NAME):
        admin.ask("again", "restart", by=False)
    admin.patch("batchjobs", "again", {"spec": {"steps": [approval("sign-off"), NODES[1]]}})
    with forbidden(GIVE_NAME):
        admin.ask("again", "restart", by=False)
    admin.patch("batchjobs", "again", {"spec": GUARDED})
    admin.ask("again", "restart")
    with forbidden(GIVE_NAME):
        admin.annotate("again", restart_by=None)
    answer = admin.answer("again", admin.question("again", "sign-off", 2))
    assert "another must approve" in admin.refusal("again", answer)


def test_the_commands_give_the_name_and_reason_and_a_backfills_user_cannot_approve_it(admin, tmp_path):
    hour = (datetime.now(UTC).hour + 12) % 24  # It must not fire during the test.
    admin.schedules.submit("daily", {"schedule": f"0 {hour} * * *", "job": GUARDED})
    with forbidden(GIVE_NAME):
        admin.schedules.ask("daily", "backfill", "2026-04-01", by=False)
    admin.batchline("backfill", "daily", "2026-04-01", "--reason", "It was missed")
    (run,) = until(
        lambda: admin.items("batchjobs", "?labelSelector=batchline.dev/backfill"), "the date's run"
    )
    name, by = run["metadata"]["name"], {"user": admin.user, "reason": "It was missed"}
    assert admin.schedules.requesters("daily", "Backfill") == [by]
    assert admin.requesters(name, "Submit") == [by | {"through": "schedule/daily"}]
    assert "another must approve" in admin.refusal(name, admin.answer(name, admin.question(name, "sign-off")))

    saved = manifest(GUARDED, "saved")
    saved["metadata"]["annotations"] = {"batchline.dev/submitted-by": "ana", "batchline.dev/answer": "ben"}
    (tmp_path / "saved.json").write_text(json.dumps(saved))
    name = admin.batchline("submit", tmp_path / "saved.json", "--reason", "Once more").stdout.strip()
    assert admin.requesters(name.removeprefix("job/"), "Submit") == [by | {"reason": "Once more"}]


def test_an_answer_cannot_come_before_its_question(editor, approver, admin):
    for user in (editor, admin):
        with forbidden("cannot be created with batchline.dev/answer"):
            user.start("answered", OPEN, answer=f"{user.user}\n\napprove")
    editor.start("early", GUARDED)
    question = editor.question("early", "sign-off")
    for user in (approver, admin):
        early = user.answer("early", question.replace("sign-off", "pay"))
        assert "something other than what is now waiting" in user.refusal("early", early)
    editor.stopped("early")
    early = approver.answer("early", question.replace("/1/", "/2/"))
    assert "cannot come before its question" in approver.refusal("early", early)
    editor.ask("early", "restart")
    editor.question("early", "sign-off", 2)
    assert "Approve" not in [each["action"] for each in editor.status("early")["audit"]]


def test_no_restart_or_edit_passes_an_approval(editor, admin):
    editor.start("around", GUARDED)
    editor.question("around", "sign-off")
    admin.patch("batchjobs", "around", {"spec": {"steps": NODES[1:]}})
    status = editor.wait("around", lambda status: status["observedGeneration"] == 2)
    assert not any("approval" in each for each in status.get("steps", []) if each["name"] == "pay")
    editor.stopped("around")
    for user in (editor, admin):
        assert "sign-off has been removed" in user.refusal("around", user.ask("around", "restart"))
    editor.patch("batchjobs", "around", {"spec": GUARDED})
    for user in (editor, admin):
        for options, cause in [
            ({"skip": ["sign-off"]}, "is an approval"),
            ({"only": ["pay"]}, "has not come to pay"),
            ({"from": "pay"}, "sign-off"),
        ]:
            assert cause in user.refusal("around", user.ask("around", "restart", **options))
    assert editor.status("around")["execution"] == 1


def test_other_parameters_or_a_second_payment_ask_again(editor, approver):
    editor.start("changed", GUARDED)
    first = editor.question("changed", "sign-off")
    approver.answer("changed", first)
    editor.question("changed", "pay")
    editor.stopped("changed")
    editor.ask("changed", "restart", parameters={"limit": "999999"})
    second = editor.question("changed", "sign-off", 2)
    asked = {each["name"]: each.get("approval") for each in editor.status("changed")["steps"]}
    assert (asked["sign-off"]["parameters"], asked.get("pay")) == ({"limit": "999999"}, None)
    approver.annotate("changed", answer=None)
    assert "something other" in approver.refusal("changed", approver.answer("changed", f"{first}0"))
    approver.answer("changed", second)
    approver.answer("changed", editor.question("changed", "pay", 2))
    assert editor.finished("changed")["phase"] == "Completed"
    editor.ask("changed", "restart", only=["pay"])
    editor.question("changed", "sign-off", 3)


def test_anyone_restores_a_copy_whose_names_and_answer_then_count_for_nothing(editor, approver, admin):
    saved = {"answer": f"{approver.user}\n\napprove", "stop-by": approver.user}
    for user, name in ((editor, "copy.one"), (admin, "copy.two")):
        user.start(name, GUARDED, approver.user, instance=f"{name}-0123abcd", **saved)
        with forbidden(OWN_NAME):
            user.start("renamed", GUARDED, approver.user, instance=f"{name}-0123abcd")
    status = editor.finished("copy.one")
    assert (status["reason"], status.get("submitters", [])) == ("Lost", [])
    assert approver.user not in [each.get("by", {}).get("user") for each in status.get("audit", [])]


@pytest.mark.parametrize(("steps", "annotations"), [(249, 0), (1, 2000)])
def test_a_large_job_fits_the_policys_budget(admin, steps, annotations):
    work = [{"name": f"s{n}", "command": ["echo"], "args": ["x" * 3500]} for n in range(steps)]
    large = manifest({"steps": [*work, approval("last")]}, "large")
    large["metadata"]["annotations"] = {f"example.com/{n}": "a" for n in range(annotations)}
    assert admin.cluster.call("POST", f"{JOBS}/namespaces/{admin.name}/batchjobs{DRY}", large)["metadata"][
        "uid"
    ]


def test_ordinary_writes_pass(editor, admin):
    admin.start("ordinary", GUARDED)
    admin.question("ordinary", "sign-off")
    admin.stopped("ordinary")
    plain, path = manifest(GUARDED, "ordinary"), f"{JOBS}/namespaces/{admin.name}/batchjobs/ordinary"
    for user in (editor, admin):
        user.cluster.call("APPLY", f"{path}?fieldManager=git&force=true", plain)
    editor.kubectl("apply", "-f-", stdin=json.dumps(plain))
    admin.kubectl("replace", "-f-", stdin=json.dumps(plain))
    editor.delete(
        "batchjobs", "ordinary", propagationPolicy="Foreground"
    )  # The garbage collector patches it.
    until(lambda: not editor.get("batchjobs", "ordinary"), "the job to go")


def test_a_purge_cannot_be_put_in_anothers_name(ns, editor, admin):
    def annotate(user, annotations):
        changes = {f"{key}.batchline.dev/1": text for key, text in annotations.items()}
        user.patch("pods", CLAIM, {"metadata": {"annotations": changes}})

    editor.start("server", {"command": ["true"]})
    until(lambda: ns.get("pods", CLAIM), "the store server's pod", seconds=90)
    with forbidden(OWN_NAME):
        annotate(editor, {"purge": "[]", "purge-by": admin.user})
    annotate(admin, {"purge-by": admin.user})
    with forbidden(OWN_NAME):
        annotate(editor, {"purge": "[]"})
    annotate(editor, {"purge-by": None})


def test_an_approved_chains_job_runs_as_it_was_given_and_not_as_it_was_edited(editor, approver):
    work = {"command": ["true"], "parameters": {"limit": "10"}, "resources": {"limits": {"cpu": 0.5}}}
    jobs = [approval("sign-off"), {"name": "a", "job": work}, {"name": "b", "job": {**work, "queue": "none"}}]
    editor.chains.start("given", {"defaults": {"env": [{"name": "A", "value": "é"}]}, "jobs": jobs})
    approver.chains.answer("given", approver.chains.question("given", "sign-off"))
    editor.chains.wait("given", lambda status: status.get("reason") == "Queued")
    editor.patch("batchjobs", "given-b", {"spec": {"parameters": {"limit": "999999"}}})
    status = editor.chains.finished("given")
    assert [each["phase"] for each in status["jobs"]] == ["Completed", "Completed", "Failed"]
    assert "It has been edited" in status["message"]
