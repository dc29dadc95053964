"""A throwaway cluster, as the tests drive it."""

import copy
import json
import os
import secrets
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import yaml
from kubernetes import client, config
from kubernetes.stream import stream

from batchline_operator.kube import admission_policy
from tests.support import BATCHLINE, ENVIRONMENT_LOCK, ROOT, manifest, until

SCRIPT = ROOT / "tests/cluster/setup/cluster"
RUNNER_IMAGE = "localhost/batchline-runner:dev"
JOBS = "/apis/batchline.dev/v1alpha1"
POLICIES = "/apis/admissionregistration.k8s.io/v1"
DEPLOYMENT = "/apis/apps/v1/namespaces/batchline/deployments/batchline"
OPERATOR_PODS = "/api/v1/namespaces/batchline/pods"
CLAIM = "batchline-joblogs"
OPERATOR = "system:serviceaccount:batchline:batchline"
AWAIT_RELEASE = "until [ -e /tmp/go ]; do sleep 0.1; done"
PATCHES = {"PATCH": "application/merge-patch+json", "APPLY": "application/apply-patch+yaml"}


def execute(words, env, stdin=None, check=True):
    done = subprocess.run(words, env=env, input=stdin, capture_output=True, text=True, cwd=ROOT, timeout=900)
    assert not (check and done.returncode), f"{words} failed:\n{done.stdout}{done.stderr}"
    return done


class Cluster:
    def __init__(self, name):
        self.env = {**os.environ, "CLUSTER_NAME": name}

    def script(self, *words, check=True):
        return execute([SCRIPT, *words], self.env, check=check)

    def connect(self):
        exported = execute(["bash", "-c", 'eval "$("$0" env)" && env -0', SCRIPT], self.env).stdout
        self.env = dict(entry.split("=", 1) for entry in exported.split("\0") if entry)
        self.env = {name: value for name, value in self.env.items() if not name.startswith("HELM_")}
        with ENVIRONMENT_LOCK:
            self._api = config.new_client_from_config(self.env["KUBECONFIG"])
        self.is_packaged = self.script("backend").stdout.strip() == "packaged"
        self.python_image = self.env["CLUSTER_PYTHON_IMAGE"]
        nodes = self.call("GET", "/api/v1/nodes")["items"]
        self.nodes = [node["metadata"]["name"] for node in nodes if not node["spec"].get("taints")]

    def kubectl(self, *words, stdin=None, check=True):
        return execute(["kubectl", *words], self.env, stdin, check)

    def helm(self, *words, check=True):
        return execute(["helm", "--namespace=batchline", *words], self.env, check=check)

    def install(self, *options, chart="charts/batchline"):
        """The payroll example's first and largest programs are placed on different nodes."""
        programs = [{"match": "extract", **on(self.nodes[0])}, {"match": "calc*", **on(self.nodes[1])}]
        values = {
            "image": {"tag": "dev"},
            "runner": {"image": RUNNER_IMAGE},
            "placement": {"programs": programs},
            "joblogs": {"retentionDays": 30},
            "logFormat": "json",
        }
        words = ["upgrade", "--install", "batchline", chart, f"--set-json={json.dumps(values)}", *options]

        def answered():
            done = self.helm(*words, "--force-conflicts", check=False)
            return not (done.returncode and "Timeout: request did not complete" in done.stderr) and done

        # A write may take 34 s at most, and an idle emulated API server needs up to 20 s for the largest CRD.
        # So this may succeed only once the tests that need no cluster have ended.
        done = until(answered, "the API server to take the CRDs in time", seconds=30 * 60)
        assert not done.returncode, done.stderr
        self.await_operator()
        if self.call("GET", f"{POLICIES}/validatingadmissionpolicybindings/batchline-requests"):
            until(self.has_policy, "the admission policy to be in force")

    def has_policy(self):
        try:
            self.call("POST", f"{JOBS}/namespaces/batchline/batchjobs?dryRun=All", admission_policy.PROBE)
        except client.ApiException as error:
            if admission_policy.REFUSAL not in error.reason:
                raise
            return True
        return False

    def with_kubeconfig(self, path):
        """The same cluster, for the user of that kubeconfig."""
        view = copy.copy(self)
        view.env, view._api = self.env | {"KUBECONFIG": path}, config.new_client_from_config(path)
        return view

    def await_operator(self):
        def rolled_out():
            deployment = self.call("GET", DEPLOYMENT)
            status, wanted = deployment["status"], deployment["spec"]["replicas"]
            counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas")}
            current = status.get("observedGeneration") == deployment["metadata"]["generation"]
            return current and counts == {wanted} == {len(self.operators())}

        until(rolled_out, "the operator's pods", seconds=300, pause=0.5)

    def scale_operator(self, replicas):
        self.call("PATCH", DEPLOYMENT, {"spec": {"replicas": replicas}})
        self.await_operator()

    def operators(self):
        return {pod["metadata"]["name"]: pod for pod in self.call("GET", OPERATOR_PODS)["items"]}

    def leader(self):
        lease = self.call("GET", "/apis/coordination.k8s.io/v1/namespaces/batchline/leases/batchline")
        return lease and lease["spec"].get("holderIdentity")

    def operator_log(self):
        return "".join(self.text(f"{OPERATOR_PODS}/{name}/log") for name in self.operators())

    def metrics(self):
        """The leader's. It reports little while a slow API server has made it doubt its Lease."""

        def scraped():
            text = self.text(f"{OPERATOR_PODS}/{self.leader()}:8080/proxy/metrics")
            return "batchline_leader 1" in text and text

        return until(scraped, "a leader that acts")

    def text(self, path):
        return self._send("GET", path).read().decode()

    def watch(self, path, version, seconds=1800):
        """The objects as they change. The watch is open when this returns."""
        deadline = time.monotonic() + seconds

        def opened(version):
            assert time.monotonic() < deadline, f"gave up watching {path}"
            query = f"watch=1&timeoutSeconds=60&resourceVersion={version}"
            return self._send("GET", f"{path}?{query}", seconds=120).response

        def changes(response, version):
            while True:
                with response:
                    for line in response:
                        item = json.loads(line)["object"]
                        version = item["metadata"]["resourceVersion"]
                        yield item
                response = opened(version)

        return changes(opened(version), version)

    def signal_pod(self, pod, number):
        """Signal a pod's first process from outside, as only its node can."""
        container = pod["status"].get("containerStatuses", [{}])[0].get("containerID", "").rpartition("/")[2]
        assert container, f"the pod {pod['metadata']['name']} has not started"
        self.script("signal", pod["spec"]["nodeName"], container, str(int(number)))

    @contextmanager
    def dropping_packets_to(self, address):
        """On the packaged cluster, which enforces no NetworkPolicy: what one that denies all would do."""

        def change(verb):
            for node in self.nodes:
                rule = ["iptables", "-w", "-t", "raw", verb, "PREROUTING", "-d", address, "-j", "DROP"]
                execute(["ip", "netns", "exec", f"{self.env['CLUSTER_NAME']}-{node}", *rule], self.env)

        change("-I")
        try:
            yield
        finally:
            change("-D")

    def call(self, method, path, body=None):
        """The answer as plain data, or None for 404."""
        response = self._send(method, path, body)
        data = response.read()
        if response.status == 404:
            return None
        if response.status >= 400:
            raise client.ApiException(response.status, json.loads(data)["message"])
        return json.loads(data)

    def _send(self, method, path, body=None, seconds=60):
        content = PATCHES.get(method, "application/json")
        method = "PATCH" if method in PATCHES else method
        request = self._api.param_serialize(
            method, path, header_params={"Content-Type": content}, body=body, auth_settings=["BearerToken"]
        )
        return self._api.call_api(*request, _request_timeout=seconds)


class Namespace:
    """It enforces the restricted Pod Security level, so every test shows that its pods pass."""

    kind = "BatchJob"
    is_pooled = False

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        until(lambda: self.get("serviceaccounts", "default"), "the default service account")

    @property
    def plural(self):
        return f"{self.kind.lower()}s"

    @property
    def chains(self):
        return self._of_kind("BatchChain")

    @property
    def schedules(self):
        return self._of_kind("BatchSchedule")

    @property
    def queues(self):
        return self._of_kind("BatchQueue")

    @property
    def pools(self):
        return self._of_kind("BatchPool")

    def _of_kind(self, kind):
        """The same namespace, with another kind as the one that the methods below mean."""
        view = copy.copy(self)
        view.kind = kind
        return view

    def annotate(self, name, **requests):
        changes = {f"batchline.dev/{key.replace('_', '-')}": value for key, value in requests.items()}
        return self.patch(self.plural, name, {"metadata": {"annotations": changes}})

    def restart(self, name, **options):
        """Restart it, and wait for the next execution to begin."""
        execution = self.status(name)["execution"]
        self.annotate(
            name, restart=f"after-{execution}", restart_with=json.dumps(options) if options else None
        )
        self.wait(name, lambda status: status["execution"] > execution)

    def evict(self, pod):
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        self.cluster.call("POST", self._path("pods", pod) + "/eviction", body)

    def kubectl(self, *words, **options):
        return self.cluster.kubectl("-n", self.name, *words, **options)

    def _path(self, plural, name=""):
        root = JOBS if plural.startswith("batch") else "/api/v1"
        return f"{root}/namespaces/{self.name}/{plural}/{name}".rstrip("/")

    def get(self, plural, name):
        return self.cluster.call("GET", self._path(plural, name))

    def items(self, plural, query=""):
        return self.cluster.call("GET", self._path(plural) + query)["items"]

    def create(self, plural, name, **fields):
        return self.cluster.call("POST", self._path(plural), {"metadata": {"name": name}, **fields})

    def patch(self, plural, name, change):
        return self.cluster.call("PATCH", self._path(plural, name), change)

    def delete(self, plural, name, **options):
        return self.cluster.call("DELETE", self._path(plural, name), options or None)

    def claim(self, mode, **spec):
        spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}, **spec}
        return self.create("persistentvolumeclaims", CLAIM, spec=spec)

    def disk_on_node1(self, size=None):
        """Make the claim a folder that belongs to root, on a file system of that size if one is given."""
        path = f"/mnt/{self.name}"
        self.cluster.script("on", "node1", "mkdir", "--mode=755", path)
        if size:
            self.cluster.script(
                "on", "node1", "mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", path
            )
        term = {
            "matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node1"]}]
        }
        disk = {
            "storageClassName": self.name,
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": path},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }
        self.cluster.call(
            "POST", "/api/v1/persistentvolumes", {"metadata": {"name": self.name}, "spec": disk}
        )
        self.claim("ReadWriteOnce", storageClassName=self.name)
        return path

    def submit(self, name, spec):
        return self.cluster.call(
            "POST", self._path(self.plural) + "?fieldValidation=Strict", manifest(spec, name, self.kind)
        )

    def status(self, name):
        return self.get(self.plural, name)["status"]

    def wait(self, name, condition, seconds=360):
        def reached():
            status = self.status(name)
            return status if condition(status) else None

        return until(reached, lambda: f"{name}, which is {self.status(name)}", seconds, pause=0.2)

    def running(self, name):
        status = self.wait(name, lambda status: status.get("phase", "Pending") != "Pending")
        assert status["phase"] == "Running", status
        return status

    def finished(self, name):
        return self.wait(name, lambda status: "completionTime" in status)

    def run(self, name, spec):
        self.submit(name, spec)
        return self.finished(name)

    def start_pool(self, name, runners=1, **spec):
        """Make a pool of that many runners, and wait until all are idle."""
        self.pools.submit(name, {"runners": {"min": runners, "max": runners}, **spec})
        return self.pools.wait(name, lambda status: status.get("idle") == runners)

    def runners(self, pool):
        """The pool's pods, by name."""
        pods = self.items("pods", f"?labelSelector=batchline.dev/pool={pool}")
        return {pod["metadata"]["name"]: pod for pod in pods}

    def pods(self, job):
        return self.items("pods", f"?labelSelector=batchline.dev/job={job}")

    def pod_name(self, job):
        """The pod that is at work, or else any."""
        pods = until(lambda: self.pods(job), f"{job}'s pod")
        return min(pods, key=lambda pod: pod["status"]["phase"] != "Running")["metadata"]["name"]

    def wait_for_output(self, job, text):
        self.running(job)
        until(lambda: text in self.log(self.pod_name(job)), f"{job} to print {text}")

    def log(self, pod):
        return self.cluster.text(f"{self._path('pods', pod)}/log?container=runner")

    def run_in(self, pod, container, *command):
        """As `kubectl exec`, but quicker. Returns whether it succeeded, stdout and stderr."""
        api = client.CoreV1Api(config.new_client_from_config(self.cluster.env["KUBECONFIG"]))
        streams = {"stdout": True, "stderr": True, "_preload_content": False, "binary": True}
        session = stream(
            api.connect_get_namespaced_pod_exec,
            pod,
            self.name,
            container=container,
            command=[*command],
            **streams,
        )
        session.run_forever(300)
        output, errors, verdict = (session.read_channel(number) or b"" for number in (1, 2, 3))
        return b'"Success"' in verdict, output.decode(), errors.decode()

    def release(self, job):
        """Let a step that waits for /tmp/go end. Its pod may end before the command has."""
        self.run_in(self.pod_name(job), "runner", "touch", "/tmp/go")

    def events(self, job):
        return self.items("events", f"?fieldSelector=involvedObject.name={job}")

    def server(self):
        """The store server's pod, once it is ready. One on a dead node still shows as Running."""

        def running():
            pod = self.get("pods", CLAIM)
            conditions = pod["status"].get("conditions", []) if pod else []
            return (
                pod if ("Ready", "True") in [(each["type"], each["status"]) for each in conditions] else None
            )

        return until(running, "the store server")

    @contextmanager
    def server_away(self, just_after=lambda: None):
        """Its pod is deleted once that function returns, and a quota keeps any other pod from being made."""
        self.create("resourcequotas", "no-pods", spec={"hard": {"pods": "0"}})
        until(lambda: self.get("resourcequotas", "no-pods")["status"], "the quota to be counted")
        try:
            just_after()
            self.kill_server()
            yield
        finally:
            self.delete("resourcequotas", "no-pods")

    def kill_server(self):
        """With no time to drain. A pod that was only killed would come back later each time."""
        self.cluster.signal_pod(self.server(), signal.SIGKILL)
        self.delete("pods", CLAIM, gracePeriodSeconds=0)

    def volume_folder(self, claim=CLAIM):
        """On the packaged cluster, the claim's folder on this machine."""
        name = until(
            lambda: (self.get("persistentvolumeclaims", claim) or {"spec": {}})["spec"].get("volumeName"),
            "a volume",
        )
        return Path(self.cluster.call("GET", f"/api/v1/persistentvolumes/{name}")["spec"]["hostPath"]["path"])

    def on_volume(self, script):
        """Run a shell script in the claim's joblogs folder."""
        self.server()
        passed, output, errors = self.run_in(
            CLAIM, "server", "sh", "-c", f"cd /batchline/volume/joblogs && {script}"
        )
        assert passed, errors
        return output

    def joblog(self, status, below="."):
        return self.on_volume(f"cat $(ls -v {status['joblog']}/{below}/part.*.log)")

    def batchline(self, *words, check=True, **env):
        return execute([BATCHLINE, "-n", self.name, *words], self.cluster.env | env, check=check)

    def kubeconfig_for(self, role, folder):
        """The path of one for a user who has only this role, and only here."""
        self.create("serviceaccounts", role)
        binding = {
            "metadata": {"name": role},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": self.name}],
        }
        self.cluster.call(
            "POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.name}/rolebindings", binding
        )
        token = self.cluster.call("POST", self._path("serviceaccounts", role) + "/token", {"spec": {}})[
            "status"
        ]["token"]
        settings = yaml.safe_load(Path(self.cluster.env["KUBECONFIG"]).read_text())
        settings["users"][0]["user"] = {"token": token}
        (folder / role).write_text(json.dumps(settings))
        return str(folder / role)

    def start_batchline(self, *words, **env):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [BATCHLINE, "-n", self.name, *words], env=self.cluster.env | env, cwd=ROOT, **pipes
        )


def new_namespace(cluster, sort=Namespace):
    return sort(cluster, f"test-{secrets.token_hex(4)}")


def held(then="exit 0", **spec):
    """A job that runs until it is released."""
    return {"command": ["sh", "-c", f"echo up; {AWAIT_RELEASE}; {then}"], **spec}


def on(node):
    return {"nodeSelector": {"kubernetes.io/hostname": node}}


def may(ns, user, verb, resource, subresource=""):
    """Whether RBAC lets the user do this in the namespace."""
    group = "batchline.dev" if resource.startswith("batch") else ""
    attributes = {
        "namespace": ns.name,
        "verb": verb,
        "group": group,
        "resource": resource,
        "subresource": subresource,
    }
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    return ns.cluster.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
        "allowed"
    ]
