"""`submit --file` and `files --work`, in a namespace that has no store server yet."""

import hashlib
import json
import random

from tests.support import app, manifest

CODE = """
    import batchline, hashlib
    def main():
        job = batchline.context()
        breakpoint()
        digest = hashlib.sha256((job.work_dir / "März.bin").read_bytes()).hexdigest()
        (job.work_dir / "digest.txt").write_text(digest)
"""


def test_a_chain_gets_its_file_and_only_an_editor_reads_its_work_dir(own_ns, tmp_path):
    ns, data = own_ns, random.Random(1).randbytes(5 << 20)
    (sent := tmp_path / "März.bin").write_bytes(data)
    chain = manifest({"jobs": [{"name": "load", "job": app(CODE)}]}, "intake", "BatchChain")
    (file := tmp_path / "chain.yaml").write_text(json.dumps(chain))
    name = ns.batchline("submit", str(file), "--file", str(sent), "--id", "1", "--wait").stdout.strip()

    assert ns.batchline("files", name, "--work", "digest.txt").stdout == hashlib.sha256(data).hexdigest()
    reader = ns.kubeconfig_for("batchline-log-reader", tmp_path)
    assert "is ignored: the debugger opens only" in ns.batchline("logs", name, KUBECONFIG=reader).stdout
    refused = ns.batchline("files", name, "--work", check=False, KUBECONFIG=reader)
    assert (refused.returncode, refused.stdout) == (252, "")
    assert "only for those who may change that run" in refused.stderr
    assert (
        "batchline.dev/work-key"
        not in ns.chains.get("batchchains", name.split("/")[1])["metadata"]["annotations"]
    )
