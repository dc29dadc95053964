"""`batchline stop` on a chain's job, whose restarts are asked of the chain."""

import asyncio

from batchline_operator.api.annotation_keys import RESTART
from batchline_operator.control.resource import ENTRY_LABEL
from batchline_operator.remote import sending_requests
from batchline_operator.remote.lookup import run_of
from batchline_operator.remote.session import Session
from tests.support.decisions import START


def manifest(kind, name, phase, **metadata):
    identity = {"namespace": "default", "name": name, "uid": name, "generation": 1, "resourceVersion": "1"}
    metadata |= {**identity, "creationTimestamp": START.isoformat()}
    return {"kind": kind, "metadata": metadata, "status": {"phase": phase}}


class Client:
    def __init__(self, *manifests):
        self.stored = {each["metadata"]["name"]: each for each in manifests}

    async def get(self, collection, namespace, name):
        return self.stored[name]

    async def annotate(self, path, uid, changes):
        metadata = self.stored[uid]["metadata"]
        metadata["annotations"] = {k: v for k, v in (metadata["annotations"] | changes).items() if v}


def test_it_withdraws_the_restart_that_waits_on_the_chain():
    chain = manifest("BatchChain", "night", "Stopping", annotations={RESTART: "1"})
    owner = {"kind": "BatchChain", "name": "night", "uid": "night", "controller": True}
    job = manifest("BatchJob", "night-a", "Stopped", labels={ENTRY_LABEL: "a"}, ownerReferences=[owner])
    session = Session(Client(chain, job), None, "context", "default", "host", print)
    said = asyncio.run(sending_requests.stop(session, run_of(job), force=True))
    assert "Its restart is withdrawn" in said
    assert chain["metadata"]["annotations"] == {}
