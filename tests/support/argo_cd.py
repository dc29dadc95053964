"""Argo CD and a Git server as processes of the test, on the packaged cluster.

They run in the network namespace of the cluster's control plane, whose ports nothing outside can reach and
from which no packet leaves. Argo CD has no setting for the address of its controller's metrics.
"""

import json
import os
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from tests.support import ROOT, until
from tests.support.cluster import execute, new_namespace
from tests.support.git_repository import Repository
from tests.support.gitops_tools import PROGRAMS, installed_crds, program

API = "/apis/argoproj.io/v1alpha1"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
HOST = "127.0.0.1"
# Nothing else uses these ports there, so long as only one Argo CD runs on a cluster at a time.
GIT, REDIS, REPO_SERVER, SERVER, UNUSED = 19418, 16379, 18081, 18080, 18089
# What Argo CD's own manifests let each part do in every namespace, as far as Batchline's kinds go.
VERBS = {"argocd-application-controller": ["*"], "argocd-server": ["get", "patch", "delete"]}
WATCHED = [
    {"apiGroups": [""], "kinds": ["ConfigMap", "Namespace", "Pod", "Service", "ServiceAccount"]},
    {"apiGroups": ["batchline.dev", "policy", "rbac.authorization.k8s.io", "apiextensions.k8s.io"]},
    {"apiGroups": ["apps"], "kinds": ["Deployment"]},
    {"apiGroups": ["admissionregistration.k8s.io"], "kinds": ["ValidatingAdmissionPolicy"]},
    {"apiGroups": ["admissionregistration.k8s.io"], "kinds": ["ValidatingAdmissionPolicyBinding"]},
]
SETTINGS = {
    "resource.inclusions": json.dumps(WATCHED),  # Watching every kind would slow an emulated API server.
    # As Argo CD is shipped, a change of status counts only if it changes the resource's health.
    "resource.customizations.ignoreResourceUpdates.all": json.dumps({"jsonPointers": ["/status"]}),
}


def crd(kind):
    """Argo CD's package has no CRDs. Its programs need only that its kinds are served."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.argoproj.io"},
        "spec": {
            "group": "argoproj.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
        },
    }


@contextmanager
def running(cluster, folder):
    """Yields Argo CD, set up as the manual says. Its parts' logs are in the folder."""
    program("argocd")
    with ExitStack() as cleanup:
        kinds = ("Application", "ApplicationSet", "AppProject")
        cleanup.enter_context(installed_crds(cluster, [crd(kind) for kind in kinds]))
        ns = new_namespace(cluster)
        cleanup.callback(cluster.call, "DELETE", f"/api/v1/namespaces/{ns.name}")
        argo = ArgoCD(ns, folder, cleanup)
        argo.configure()
        argo.start()
        yield argo


class ArgoCD:
    def __init__(self, ns, folder, cleanup):
        self.ns, self.cluster, self.folder, self._cleanup = ns, ns.cluster, folder, cleanup
        self._processes = {}
        network = f"--net=/run/netns/{self.cluster.env['CLUSTER_NAME']}-control"
        self._launcher = ["nsenter", network, "setpriv", "--pdeathsig=KILL"]
        self._env = {
            "PATH": f"{PROGRAMS}{os.pathsep}{self.cluster.env['PATH']}",
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "ARGOCD_ASK_PASS_SOCK": str(folder / "ask-pass"),
            "ARGOCD_FAKE_IN_CLUSTER": "true",  # So kubernetes.default.svc means the kubeconfig's cluster.
            "ARGOCD_GPG_ENABLED": "false",
        }

    def configure(self):
        labels = {"app.kubernetes.io/part-of": "argocd"}
        for plural, name, data in [
            ("configmaps", "argocd-cm", SETTINGS),
            ("configmaps", "argocd-rbac-cm", {}),
            ("secrets", "argocd-secret", {}),
        ]:
            self.ns.create(plural, name, metadata={"name": name, "labels": labels}, data=data)
        self.ns.kubectl("patch", "configmap", "argocd-cm", "--patch-file=integrations/argocd/argocd-cm.yaml")

    def user(self, part):
        return f"system:serviceaccount:{self.ns.name}:{part}"

    def start(self):
        (self.folder / "git").mkdir()
        daemon = Path(execute(["git", "--exec-path"], self._env).stdout.strip(), "git-daemon")
        served = ["--export-all", "--reuseaddr", f"--base-path={self.folder / 'git'}"]
        self._start("git", daemon, f"--listen={HOST}", f"--port={GIT}", *served)
        self._start("redis", "redis-server", "--bind", HOST, "--port", str(REDIS), "--save", "")
        common = [f"--redis={HOST}:{REDIS}", "--metrics-port=0", "--logformat=text"]
        listening = [f"--address={HOST}", f"--metrics-address={HOST}"]
        client = [f"--repo-server={HOST}:{REPO_SERVER}", "--repo-server-plaintext"]
        self._start(
            "argocd-repo-server", "argocd", *common, *listening, f"--port={REPO_SERVER}", "--disable-tls"
        )
        open_to_all = ["--insecure", "--disable-auth", f"--dex-server={HOST}:{UNUSED}"]
        self._start("argocd-server", "argocd", *common, *listening, *client, f"--port={SERVER}", *open_to_all)
        for port in (GIT, REDIS, REPO_SERVER, SERVER):
            self.until(lambda port=port: self._is_listening(port), f"a server on port {port}")
        controller = [f"--commit-server={HOST}:{UNUSED}", "--persist-resource-health"]
        self._start("argocd-application-controller", "argocd", *common, *client, *controller)

    def until(self, condition, what):
        """As `until`, but it fails at once, with the log, if one of the processes has ended."""

        def checked():
            for name, process in self._processes.items():
                assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
            return condition()

        return until(checked, what, seconds=400, pause=0.5)

    def command(self, *words, check=True):
        address = [f"--server={HOST}:{SERVER}", "--plaintext"]
        return execute([*self._launcher, "argocd", *address, *words], self._env, check=check)

    def _is_listening(self, port):
        return execute([*self._launcher, "ss", "-Hltn", f"sport = {port}"], self._env).stdout

    def _start(self, name, *words):
        env = self._env | {"ARGOCD_BINARY_NAME": name}
        if name in VERBS:
            env["KUBECONFIG"] = self._kubeconfig_for(name)
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*self._launcher, *words], env=env, cwd=self.folder, stdout=log, stderr=log
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        self._processes[name] = process

    def _kubeconfig_for(self, part):
        """The path of one for an account that may do anything in Argo CD's namespace, and VERBS elsewhere."""
        name, accounts = f"{self.ns.name}-{part}", f"/api/v1/namespaces/{self.ns.name}/serviceaccounts"
        self.ns.create("serviceaccounts", part)
        subjects = [{"kind": "User", "name": self.user(part)}]
        for plural, fields in [
            ("clusterroles", {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": VERBS[part]}]}),
            ("clusterrolebindings", {"subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": name}}),
            (
                f"namespaces/{self.ns.name}/rolebindings",
                {"subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}},
            ),
        ]:
            self.cluster.call("POST", f"{RBAC}/{plural}", {"metadata": {"name": name}, **fields})
            self._cleanup.callback(self.cluster.call, "DELETE", f"{RBAC}/{plural}/{name}")
        issued = self.cluster.call("POST", f"{accounts}/{part}/token", {"spec": {"expirationSeconds": 86400}})
        settings = yaml.safe_load(Path(self.cluster.env["KUBECONFIG"]).read_text())
        settings["clusters"][0]["cluster"]["server"] = f"https://{HOST}:443"
        settings["contexts"][0]["context"]["namespace"] = self.ns.name
        settings["users"][0]["user"] = {"token": issued["status"]["token"]}
        (self.folder / part).write_text(json.dumps(settings))
        return str(self.folder / part)


class Application:
    """An example from integrations/argocd, with a repository of its own. It is created at the first push."""

    def __init__(self, argo, name, example):
        self.argo, self.name = argo, name
        self.repository = Repository(argo.folder / "git" / name)
        self.manifest = yaml.safe_load((ROOT / "integrations/argocd" / example).read_text())
        self.manifest["metadata"] = {"name": name}
        self.manifest["spec"]["source"]["repoURL"] = f"git://{HOST}:{GIT}/{name}"
        self._path = f"{API}/namespaces/{argo.ns.name}/applications/{name}"

    def push(self, *documents):
        """Commit these, and tell Argo CD as a webhook would. Returns the commit's ID."""
        commit = self.repository.commit(*documents)
        self.argo.cluster.call("APPLY", f"{self._path}?fieldManager=test&force=true", self.manifest)
        self.refresh()
        return commit

    def refresh(self):
        """Have Argo CD compare the cluster with Git, and return the status that it then writes."""
        request = {"argocd.argoproj.io/refresh": "normal"}
        self.argo.cluster.call("PATCH", self._path, {"metadata": {"annotations": request}})
        self.argo.until(lambda: not self._get()["metadata"].get("annotations"), "a refresh")
        return self.status()

    def status(self):
        return self._get().get("status", {})

    def wait(self, condition):
        def reached():
            status = self.status()
            return status if condition(status) else None

        return self.argo.until(reached, lambda: f"the application, which is {self.status()}")

    def outcome(self, commit):
        """The automatic sync of that commit, once it has ended."""

        def has_ended(status):
            operation = status.get("operationState", {})
            return "finishedAt" in operation and operation["operation"]["sync"]["revision"] == commit

        return self.wait(has_ended)["operationState"]

    def deploy(self, *documents):
        outcome = self.outcome(self.push(*documents))
        assert outcome["phase"] == "Succeeded", outcome

    def sync(self, *options, check=True):
        """Apply every resource again, as the Sync button does."""
        return self.argo.command("app", "sync", self.name, *options, check=check)

    def shows(self, overall, **resources):
        """Wait until it is Synced with this health, and the resources of these names have theirs."""

        def matches(status):
            found = {each["name"]: each.get("health", {}) for each in status.get("resources", [])}
            return (
                status.get("sync", {}).get("status") == "Synced"
                and status["health"]["status"] == overall
                and {name: found.get(name, {}).get("status") for name in resources} == resources
            )

        return self.wait(matches)

    def offered(self, kind, name):
        target = [f"--kind={kind}", f"--resource-name={name}"]
        actions = json.loads(self.argo.command("app", "actions", "list", self.name, *target, "-ojson").stdout)
        return sorted(each["Action"] for each in actions if not each["Disabled"])

    def act(self, kind, name, action):
        target = [f"--kind={kind}", f"--resource-name={name}"]
        return self.argo.command("app", "actions", "run", self.name, action, *target)

    def delete(self):
        """What it has applied stays."""
        self.argo.cluster.call("DELETE", self._path)

    def _get(self):
        return self.argo.cluster.call("GET", self._path)
