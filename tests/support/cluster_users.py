"""Users of a test's namespace, each a service account with one role, and the requests that they write."""

import json
import secrets
from contextlib import contextmanager

import pytest
from kubernetes import client

from batchline_operator.api import requesters
from batchline_operator.api.requesters import Statement
from batchline_operator.control.resource import digest
from tests.support import manifest, until
from tests.support.cluster import Namespace

REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
VERB_OF_ROLE = {"view": "list", "edit": "create", "batchline-approver": "approve", "admin": "approve"}


class User(Namespace):
    """The namespace as the holder of a role sees it. `by` is the name to give, and False gives none."""

    def __init__(self, ns, role, folder):
        self.cluster, self.name = ns.cluster.with_kubeconfig(ns.kubeconfig_for(role, folder)), ns.name
        self.user = f"system:serviceaccount:{ns.name}:{role}"
        asked = {"namespace": ns.name, "group": "batchline.dev", "resource": "batchjobs"}
        review = {"spec": {"resourceAttributes": {**asked, "verb": VERB_OF_ROLE[role]}}}
        until(lambda: self.cluster.call("POST", REVIEWS, review)["status"]["allowed"], f"the role {role}")

    def start(self, name, spec, by=None, **annotations):
        if by is not False:
            annotations["submitted-by"] = by or self.user
        run = manifest(spec, name, self.kind)
        run["metadata"]["annotations"] = {f"batchline.dev/{key}": text for key, text in annotations.items()}
        return self.cluster.call("POST", self._path(self.plural), run)

    def ask(self, name, request, value=None, by=None, **options):
        """Annotate as the command does. Returns the request's value, which by default is a new token."""
        changes = {request: value or secrets.token_hex(4)}
        if request == "restart":
            changes["restart-with"] = json.dumps(options) if options else None
        if by is not False:
            found = self.get(self.plural, name)
            subject = requesters.request_subject(
                f"batchline.dev/{request}",
                found["metadata"]["uid"],
                found["status"].get("execution"),
                {f"batchline.dev/{key}": text for key, text in changes.items()},
            )
            changes[f"{request}-by"] = str(Statement(by or self.user, "", subject))
        self.annotate(name, **changes)
        return changes[request]

    def question(self, name, step, execution=1):
        """Wait until that execution asks for the step's approval, and return the question."""

        def asked(status):
            nodes = (
                status.get("steps", status.get("jobs", [])) if status.get("execution") == execution else []
            )
            approval = next((each.get("approval") for each in nodes if each["name"] == step), None)
            return approval and "by" not in approval and approval

        status = self.wait(name, asked, seconds=90)
        return requesters.question(status["instance"], execution, step, asked(status)["digest"])

    def answer(self, name, question, by=None, *, approved=True):
        text = str(Statement(by or self.user, "", requesters.answer_subject(question, approved=approved)))
        self.annotate(name, answer=text)
        return text

    def refusal(self, name, value):
        """Wait until the operator has refused the annotation with this value, and return its message."""

        def found(status):
            refused = status.get("requests", {}).get("refused", [])
            return next((each["message"] for each in refused if each["digest"] == digest(value)), None)

        return found(self.wait(name, found, seconds=90))

    def stopped(self, name):
        self.ask(name, "stop", "true")
        return self.finished(name)

    def requesters(self, name, action, count=1):
        """Wait until the audit trail has so many entries for the action, and return who is behind each."""

        def found(status):
            return [each.get("by", {}) for each in status.get("audit", []) if each["action"] == action]

        return found(self.wait(name, lambda status: len(found(status)) >= count, seconds=90))


@contextmanager
def forbidden(cause):
    with pytest.raises(client.ApiException, match=cause) as caught:
        yield
    assert caught.value.status == 403


def approval(name, **settings):
    return {"name": name, "wait": {"approval": settings}}
