"""The real kubectl does what the table of kubeconfigs says, as the command does in tests/local.

For the table the cluster gives only its kubectl, which talks to stand-ins.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support import manifest, printed, until
from tests.support.cluster import held, may
from tests.support.kubeconfig_table import FILES, TABLE
from tests.support.laptop import PLUGIN, check_prompt, open_laptop, plugin
from tests.support.proxies import socks_proxy

ALWAYS = {
    "parts of three files",
    "--as keeps as-groups",
    "provideClusterInfo",
    "failing plugin",
    "SOCKS and tls-server-name",
    "NO_PROXY with its CIDR",
}
assert TABLE.keys() >= ALWAYS


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    with open_laptop(tmp_path_factory.mktemp("home"), FILES) as laptop:
        yield laptop


@pytest.fixture(scope="module")
def get_pods(cluster):
    return [shutil.which("kubectl", path=cluster.env["PATH"]), "get", "pods"]


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in ALWAYS else pytest.mark.exhaustive) for name in TABLE]
)
def test_kubectl_does_what_the_table_says(laptop, get_pods, name):
    env, words = laptop.prepare(row := TABLE[name]), [*get_pods, *row.options.split()]
    done = subprocess.run(words, env=env, cwd=laptop.home, input="", capture_output=True, text=True)
    laptop.check(row, done.returncode, done.stderr)


@pytest.mark.exhaustive
def test_kubectl_lets_a_plugin_prompt_while_the_output_is_piped(laptop, get_pods):
    check_prompt(laptop, get_pods)


def test_a_log_is_followed_through_socks_with_a_plugin_whose_tokens_expire(ns, tmp_path):
    path = Path(ns.kubeconfig_for("edit", tmp_path))
    settings = yaml.safe_load(path.read_text())
    status = {"token": settings["users"][0]["user"]["token"], "expirationTimestamp": "2001-01-01T00:00:00Z"}
    settings["users"][0]["user"] = plugin(json.dumps(status))
    (tmp_path / "plugin").write_text(PLUGIN)
    (tmp_path / "plugin").chmod(0o755)
    ns.submit("followed", held("echo done"))
    until(lambda: may(ns, f"system:serviceaccount:{ns.name}:edit", "get", "pods", "portforward"), "the role")
    with socks_proxy() as proxy:
        settings["clusters"][0]["cluster"]["proxy-url"] = f"socks5://127.0.0.1:{proxy.server_port}"
        path.write_text(json.dumps(settings))
        with ns.start_batchline(
            "logs", "-f", "followed", KUBECONFIG=str(path), HOME=str(tmp_path)
        ) as follower:
            try:
                assert any("| up" in line for line in iter(follower.stdout.readline, "")), (
                    follower.stderr.read()
                )
                (tmp_path / "told").unlink()
                until((tmp_path / "told").exists, "the plugin to be run again")
                ns.release("followed")
                assert printed(follower.stdout.read()) == ["done"]
                assert follower.wait() == 0
            finally:
                follower.kill()
    assert len(proxy.requests) >= 2  # One connection for requests, and one for the port-forward.


def test_a_request_made_as_another_has_their_name_and_only_their_rights(ns):
    binding = {
        "metadata": {"name": "night"},
        "roleRef": {"kind": "ClusterRole", "name": "edit"},
        "subjects": [{"kind": "Group", "name": "night"}],
    }
    rbac = "/apis/rbac.authorization.k8s.io/v1"
    ns.cluster.call("POST", f"{rbac}/namespaces/{ns.name}/rolebindings", binding)
    ns.submit("asked", {"steps": [{"name": "sign", "wait": {"approval": {}}}]})
    ns.wait("asked", lambda status: status.get("steps"))
    refused = ns.batchline("stop", "asked", "--as", "zoë", check=False)
    assert (refused.returncode, 'User "zoë" cannot' in refused.stderr) == (252, True), refused.stderr
    as_zoe = "--as", "zoë", "--as-group", "night"
    until(lambda: ns.batchline("list", "jobs", *as_zoe, check=False).returncode == 0, "the role")
    ns.batchline("stop", "asked", "--reason", "Too late", *as_zoe)
    stops = [each["by"] for each in ns.finished("asked")["audit"] if each["action"] == "Stop"]
    assert [(each["user"], each["reason"]) for each in stops] == [("zoë", "Too late")]


def test_one_who_may_not_act_as_another_is_told_so(ns, tmp_path):
    (file := tmp_path / "job.json").write_text(json.dumps(manifest({"command": ["true"]}, "borrowed")))
    viewer = ns.kubeconfig_for("view", tmp_path)
    refused = ns.batchline("submit", str(file), "--as", "zoë", check=False, KUBECONFIG=viewer)
    assert refused.returncode == 252
    assert "cannot impersonate" in refused.stderr
    assert "Warning" not in refused.stderr
