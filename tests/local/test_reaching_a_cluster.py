"""The command reaches the server that kubectl does, as the same user.

tests/cluster/test_choosing_a_cluster.py holds the real kubectl to the same table.
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from dataclasses import replace

import click
import pytest

from batchline_operator.cli import options
from batchline_operator.cli.main import batchline
from batchline_operator.kube.client import JOBS, is_transient
from batchline_operator.kube.login import service_account
from batchline_operator.kube.login.kubeconfig import file_in_windows_home
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote.session import EXPECTED_ERRORS, connect, describe_error
from tests.support import BATCHLINE, ROOT
from tests.support.kubeconfig_table import AS_BO, FILES, HTTP, SOCKS, TABLE
from tests.support.laptop import Row, check_prompt, open_laptop, script, seen

# The rows that need nothing but the kubeconfig and the environment.
REACHING = [name for name, row in TABLE.items() if isinstance(row.expected, dict) and not row.options]


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    with open_laptop(tmp_path_factory.mktemp("home"), FILES) as laptop:
        yield laptop


def in_session(laptop, row, work):
    async def run():
        async with connect(None, None, None, print) as session:
            await work(session)

    with laptop.entered(row):
        asyncio.run(run())


@pytest.mark.parametrize("name", TABLE)
def test_a_request_arrives_where_the_table_says(laptop, capfd, name):
    code, stderr = laptop.run(row := TABLE[name], "list", "jobs"), capfd.readouterr().err
    laptop.check(row, code, stderr)
    assert "SECRET" not in stderr
    if isinstance(row.expected, str):
        assert code == 252
        assert row.expected in stderr
        assert "bug" not in stderr
        assert "object at" not in stderr


@pytest.mark.parametrize("name", REACHING)
def test_watches_and_port_forwards_go_the_same_way(laptop, name):
    async def work(session):
        assert [event["type"] async for event in session.client.watch(JOBS, session.namespace)] == [
            "BOOKMARK"
        ]
        with pytest.raises(ServerError, match="its pod is not running"):  # The stand-in does not upgrade.
            await session.servers[session.namespace].get("health")

    in_session(laptop, row := replace(TABLE[name], shows=""), work)
    laptop.check(row, 0, "")
    _, forward = laptop.servers[row.expected["server"]].requests
    assert forward.headers["Upgrade"] == "websocket"


def test_a_proxy_is_not_told_who_the_user_is(laptop):
    assert laptop.run(Row({}, AS_BO, {"proxy-url": HTTP}), "list", "jobs") == 0
    heads = "".join(each.head.lower() for each in laptop.proxies["http"].requests)
    assert "connect" in heads
    assert "impersonate" not in heads
    assert "authorization" not in heads


@pytest.mark.parametrize(
    ("field", "scheme"), [("server", "https"), ("proxy-url", "http"), ("proxy-url", "socks5")]
)
def test_what_is_down_is_named_and_worth_waiting_for(laptop, field, scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        row = Row("", cluster={field: f"{scheme}://ana:SECRET@{address}"})
        with pytest.raises(EXPECTED_ERRORS) as caught:
            in_session(laptop, row, lambda session: session.client.request("GET", "/api"))
    message = describe_error(caught.value)
    assert ["proxy" in message, address in message, "SECRET" in message] == [field != "server", True, False]
    assert "object at" not in message
    assert is_transient(caught.value)
    assert laptop.servers["dev"].requests == []


@pytest.mark.parametrize("proxy", [None, HTTP, SOCKS])
def test_a_server_that_cannot_be_verified_is_not_waited_for(laptop, proxy):
    row = Row("", cluster={"proxy-url": proxy, "certificate-authority": "../pki/stranger.crt"})
    with pytest.raises(EXPECTED_ERRORS, match="certificate verify failed") as caught:
        in_session(laptop, row, lambda session: session.client.request("GET", "/api"))
    assert not is_transient(caught.value)


def test_a_login_page_in_place_of_the_cluster_is_explained(laptop, capfd, monkeypatch):
    monkeypatch.setattr(laptop, "answer", lambda _: (200, b"<html>Log in</html>"))
    assert laptop.run(Row(""), "list", "jobs") == 252
    assert "the answer is not JSON" in capfd.readouterr().err


def test_a_plugin_can_prompt_while_the_output_is_piped(laptop):
    check_prompt(laptop, [BATCHLINE, "list", "jobs"])


def test_completion_connects_as_the_command_would_but_its_plugin_is_silent(laptop):
    row = Row(
        seen(
            proxy="socks 127.0.0.1",
            acting_as={"user": ["bo"], "group": ["a", "b"]},
            told={"interactive": False},
        ),
        script("""echo Logging in >&2; work/plugin '{"token": "ana"}'"""),
        {"proxy-url": SOCKS},
    )
    words = "batchline --as-group a status --as bo --as-group b "
    asking = {"_BATCHLINE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": "8"}
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal) as stdin:
        env = laptop.prepare(row) | asking
        done = subprocess.run(
            BATCHLINE, env=env, cwd=laptop.home, stdin=stdin, capture_output=True, text=True
        )
    laptop.check(row, done.returncode, done.stderr)
    assert done.stderr == ""


def test_a_suggested_command_keeps_the_cluster_and_the_user():
    words = ["--context", "prod", "--as", "bo", "--as-uid", "7", "--as-group", "a", "--as-group", "b"]
    assert options.cluster_words(batchline.make_context("batchline", [*words, "-n", "x", "list"])) == words
    assert options.cluster_words(click.Context(batchline)) == []


def test_a_local_volume_has_no_user_to_act_as(laptop, capfd):
    assert laptop.run(Row(""), "logs", "a", "--volume", ".", "--as", "bo") == 252
    assert "cannot go with --as" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("env", "words", "expected"),
    [
        ({"KUBECONFIG": "absent"}, "", seen("dev", "Bearer pod", "home")),
        ({"KUBECONFIG": "unset", "POD_NAMESPACE": "told"}, "", seen("dev", "Bearer pod", "told")),
        ({"KUBECONFIG": "empty"}, "--as bo", seen("dev", "Bearer pod", "home", acting_as={"user": ["bo"]})),
        ({}, "", seen(namespace="home")),
        ({"KUBECONFIG": "prod/config"}, "", seen("prod", "Bearer prod", "prod")),
        ({}, "--kubeconfig empty", "no current context"),
    ],
)
def test_in_a_pod_its_account_fills_in(laptop, tmp_path, monkeypatch, env, words, expected):
    monkeypatch.setattr(service_account, "FOLDER", tmp_path)
    shutil.copy(laptop.home / "pki/ca.crt", tmp_path)
    (tmp_path / "token").write_text("pod")
    (tmp_path / "namespace").write_text("home")
    env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "$dev"}
    laptop.check(row := Row(expected, env=env, options=words), laptop.run(row, "list", "jobs"), "")


def test_on_windows_the_first_home_with_a_kubeconfig_counts(laptop, tmp_path):
    home, default = str(laptop.home), laptop.home / ".kube/config"
    (other := tmp_path / ".kube/config").parent.mkdir()
    other.touch()
    drive = {"HOMEDRIVE": home[:2], "HOMEPATH": home[2:], "USERPROFILE": str(tmp_path)}
    assert file_in_windows_home(drive | {"HOME": str(tmp_path)}) == other
    assert file_in_windows_home(drive | {"HOME": str(tmp_path / "absent")}) == default
    assert file_in_windows_home(drive | {"HOMEDRIVE": ""}) == other
    assert file_in_windows_home({}) is None


HANDSHAKES = """
import json, runpy, socket, ssl, sys
module, authority, port = sys.argv[1:]
def accepts(context):
    try:
        with socket.create_connection(("127.0.0.1", int(port))) as plain:
            context.wrap_socket(plain, server_hostname="127.0.0.1").close()
    except ssl.SSLCertVerificationError:
        return False
    return True
ours = runpy.run_path(module)["tls_context"](open(authority, "rb").read())
print(json.dumps([accepts(ssl.create_default_context(cafile=authority)), accepts(ours)]))
"""


@pytest.mark.parametrize("version", ["3.13", "3.14"])
def test_an_older_clusters_authority_is_accepted_where_pythons_defaults_refuse_it(laptop, version):
    module, port = ROOT / "operator/batchline_operator/kube/login/tls.py", laptop.servers["dev"].server_port
    words = [
        ROOT / f".tools/python{version}",
        "-c",
        HANDSHAKES,
        module,
        laptop.home / "pki/ca.crt",
        str(port),
    ]
    assert json.loads(subprocess.check_output(words)) == [False, True]
