"""Builds jobs, pods and store answers as plain values, and runs a job's decisions on them."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from batchline.flow.attempts import Attempt, Record
from batchline.protocol import report
from batchline_operator.api.kinds import JOB
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control import names
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.decide import Observation, decide
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.pods.pod import NO_ATTEMPT, Exit, Pod
from batchline_operator.control.resource import Resource, Spec, canonical
from batchline_operator.control.settings import Settings

START = datetime(2026, 12, 31, 23, 59, tzinfo=UTC)
MAIN = Attempt("main", 1, 1)
ADDRESS = "192.0.2.1:8471\ncertificate"
AWAY = StoreView(absence=Waiting("It waits for the store server."))
SETTINGS = Settings.model_validate(
    {"runner": {"image": "python"}, "joblogs": {"accessMode": "ReadWriteOnce", "size": "1Gi"}}
)


def spec_of(spec, kind=JOB):
    return Spec(kind.spec, canonical(spec))


def new_job(spec=None, name="job", uid="0123456789", kind=JOB):
    return Resource(kind, "default", name, uid, spec_of(spec or {"run": "app"}, kind), kind.status())


def run_pass(job, *pods, after=0, spec=None, stored=None, store=None, **seen):
    """Decide as one pass does, and return the job with its new status, and the last decision.

    `stored` is what the store has, by attempt. It defaults to what the pods' runners would have put there.
    `store` is a whole view in its place, such as AWAY.
    """
    if stored is None:
        stored = dict(filter(None, (_left_by(pod) for pod in pods if pod.job_uid == job.uid)))
    now = START + timedelta(seconds=after)
    while True:  # A new attempt is looked up in the store before it gets a pod.
        active = dict.fromkeys(work_by_attempt(job.status), StoredAttempt())
        view = store or StoreView(active | stored, address=ADDRESS, since=START)
        decision = decide(Observation(job, spec or job.spec, pods, store=view, **seen), SETTINGS, now)
        before, job = job, replace(job, status=JobStatus.model_validate(decision.status.to_json()))
        if job.instance != before.instance:
            stored, active, spec = {}, {}, None
        if work_by_attempt(job.status).keys() <= active.keys():
            return job, decision


def _left_by(pod):
    """What a pod's runner would have stored: its attempt if it runs, and its result if it exited well."""
    told = pod.exit and report.decode(pod.exit.message)
    if record := told and told.record:
        recorded = record.result and pod.exit.code == report.exit_code(record.result)
        return record.attempt, taken(pod, record.attempt, record.result if recorded else None)
    return (pod.attempt, taken(pod)) if pod.running_since else None


def taken(pod, attempt=None, result=None, **facts):
    """What the store says of an attempt that the pod took."""
    record = Record(attempt or pod.attempt, START, result and START, result)
    return StoredAttempt(record, pod.uid, **{"fenced": not (result or pod.may_run), **facts})


def asked(job, **requests):
    """The job with these request annotations, and no others."""
    annotations = {f"batchline.dev/{key.replace('_', '-')}": value for key, value in requests.items()}
    return replace(job, annotations=annotations)


def begun(spec=None):
    """A new job after its first pass."""
    return run_pass(new_job(spec))[0]


def pod_of(job, attempt=MAIN, **state):
    name, state = names.pod(job, attempt), {"server": ADDRESS, **state}
    return Pod("default", name, f"uid-{name}", 1, job.name, job.uid, attempt, START, **state)


def pool_pod(name, **state):
    """A runner of the pool p, which is up."""
    state = {"server": ADDRESS, "running_since": START, "node": "n", "pool": "p", "settings": "now", **state}
    return Pod("default", name, f"uid-{name}", 1, "", "", NO_ATTEMPT, START, **state)


def exited(code, result=None, *, reason="Error", message=None, attempt=MAIN):
    if message is None:
        message = report.encode(report.Report(Record(attempt, START, result and START, result))).decode()
    return Exit(code, reason, message, START, START)
