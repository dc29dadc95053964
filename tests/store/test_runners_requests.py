"""Who may ask what of the runners' port, and what a request that is sent twice does."""

import json
import socket
import time

import jwt
import pytest

from batchline.protocol import server_api
from batchline.runner.store_client import FencedError, ServerUnavailableError, StoreError
from batchline_operator.local.store_server import TokenIssuer
from tests.store.steps import Gated, Pod, at_work, snapshot
from tests.support import printed
from tests.support.store_server import KEY, task_for

ROUTES = (
    "log?offset=0",
    "commit?number=9",
    "finish",
    "load-page",
    "save-page",
    "is-running",
    "shared",
    "share",
)


@pytest.fixture
def pod(server):
    """A pod at work. What the test sends must change nothing, and leave the server able to serve the pod."""
    pod = at_work(server)
    pod.commit(1, "private")
    before = snapshot(server.folder / "volume")
    yield pod
    assert snapshot(server.folder / "volume") == before
    pod.client.close()
    pod.finish()
    assert server.inspect(pod.task).result


def send(client, path, body=b"", token="", key=None, **headers):
    """One request, of any form. Returns its status and body."""
    client.close()
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    headers |= {server_api.ATTEMPT_HEADER: key if isinstance(key, str) else json.dumps(key)}
    client.request("POST", path, body, headers)
    with client.getresponse() as reply:
        return reply.status, reply.read()


def test_only_a_good_token_of_this_namespace_is_taken(server, pod):
    good = server.token("pod")
    claims = jwt.decode(good, options={"verify_signature": False})

    def signed(**changes):
        kept = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(kept, server.issuer._key, "ES256", {"kid": "local"})

    tokens = {
        "none": "",
        "rubbish": "a.b.c",
        "deeply nested": jwt.utils.base64url_encode(b"[" * 5000).decode() + ".e30.",
        "the operator's key": KEY,
        "another namespace's": server.issuer.token("neighbour", "pod"),
        "another key's": TokenIssuer().token("default", "pod"),
        "another audience's": signed(aud=["https://kubernetes.default.svc"]),
        "without an audience": signed(aud=None),
        "expired": signed(exp=time.time() - 3600),
        "without an expiry": signed(exp=None),
        "bound to no pod": signed(**{"kubernetes.io": {"namespace": "default"}}),
        "unsigned": jwt.encode(claims, None, "none", {"kid": "local"}),
        "signed with the public keys": jwt.encode(
            claims, "k" + server.issuer.keys, "HS256", {"kid": "local"}
        ),
    }
    key, take = pod.task.key.to_json(), b'{"process": "first"}'
    for name, token in tokens.items():
        for route in ("take", *ROUTES):
            assert send(pod.client, f"/v1/{route}", take, token, key)[0] == 401, (name, route)
    assert b"private" in send(pod.client, "/v1/take", take, signed())[1]
    assert server.errors == ""


def test_a_pod_can_touch_no_attempt_of_anothers(server, pod):
    stranger = Pod(server, "stranger", pod.task)
    assert stranger.take() is None
    for request in (
        lambda: stranger.log(0, "forged\n"),
        lambda: stranger.commit(2, "forged"),
        lambda: stranger.call("load-page", {"number": 0}),
        lambda: stranger.call("shared", {"key": ""}),
        stranger.finish,
    ):
        with pytest.raises(StoreError, match="not given that attempt"):
            request()


def test_the_runners_port_has_nothing_of_the_readers_or_the_operators(server, pod):
    for path in ("/executions", "/operator/offer", "/v1/../operator/offer", "/v1/executions"):
        assert send(pod.client, path, b"{}", server.token("pod"), **{server_api.KEY_HEADER: KEY})[0] in (
            404,
            426,
        )
    for route in ("offer", "inspect", "changes", "remove"):
        assert server.ask(f"operator/{route}", {}, {server_api.KEY_HEADER: server.token("pod")})[0] == 403


def test_rubbish_is_refused(server, pod):
    token, key = server.token("pod"), pod.task.key.to_json()
    for route in ("take", *ROUTES[1:]):
        for body in (b"", b"\xff\xfe{", b"[]", b"null", b'{"nothing": 1}', b"[" * 5000):
            assert send(pod.client, f"/v1/{route}", body, token, key)[0] in (400, 413), (route, body[:20])
    for query in ("", "offset=x", "offset=-1", "offset=99", f"offset={10**30}"):
        assert send(pod.client, f"/v1/log?{query}", b"text\n", token, key)[0] == 400, query
    for bad in (
        "",
        "{",
        "[" * 5000,
        None,
        [],
        [1],
        [*key[:2], -1, 1, None],
        [*key[:2], 1e99, 1, None],
    ):
        assert send(pod.client, "/v1/log?offset=0", b"text\n", token, bad)[0] == 400, bad
    assert server.errors == ""
    with socket.create_connection(("127.0.0.1", server.runner_port), 60) as plain:
        plain.sendall(b"POST /v1/take HTTP/1.1\r\n\r\n")
        assert b"HTTP" not in plain.recv(100)


def test_a_path_outside_is_refused(server, pod):
    token, (instance, step, *numbers) = server.token("pod"), pod.task.key.to_json()
    for way in ("..", "../server", "/tmp", f"../state/{instance}", f"{instance}/.", "", "a\0"):
        for key in ([way, step, *numbers], [instance, way, *numbers], [instance, step, 1, 1, way]):
            assert send(pod.client, "/v1/log?offset=0", b"text\n", token, key)[0] == 400, key
        for route, body in (
            ("load-page", {"number": way}),
            ("save-page", {"number": way, "page": {"loops": [], "once": {}}}),
            ("is-running", {"execution": 0, "number": 1, "partition": way}),
        ):
            with pytest.raises(StoreError, match="malformed"):
                pod.call(route, body)


def test_too_much_is_refused_before_it_is_sent(server, pod):
    token, key = server.token("pod"), pod.task.key.to_json()
    for route in ("take", *ROUTES):
        for size in ({"Content-Length": str(2**30)}, {"Transfer-Encoding": "chunked"}):
            assert send(pod.client, f"/v1/{route}", None, token, key, **size)[0] == 413, route


def test_another_version_of_the_protocol_is_refused_by_name(server, pod):
    status, text = send(pod.client, "/v0/take", b"{}", server.token("pod"))
    assert status == 426
    assert server_api.VERSION.encode() in text


def test_a_runner_tells_nothing_to_a_server_with_another_certificate(serve, server):
    impostor = serve("default", "another-claim", issuer=server.issuer)
    impostor.address = f"127.0.0.1:{impostor.runner_port}\n{server.identity['certificate']}"
    pod = Pod(impostor, "pod", task_for({"run": "app"}))
    impostor.offer("pod", pod.task)
    with pytest.raises(ServerUnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
        pod.take()
    assert impostor.inspect(pod.task).record is None


def test_a_runner_uses_no_proxy(server):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address, task = (
            f"http://127.0.0.1:{proxy.getsockname()[1]}",
            task_for({"command": ["echo", "direct"]}),
        )
        names = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "ALL_PROXY")
        runner = server.run(task, **dict.fromkeys(names, address), NO_PROXY="", no_proxy="")
        assert (runner.process.wait(120), printed(server.joblog(task))) == (0, ["direct"])
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.parametrize("replaced", [False, True], ids=["to one server", "to the next"])
def test_every_request_that_is_sent_twice_has_one_effect(server, replaced):
    pod = Pod(server, "pod", task_for({"run": "app"}))
    server.offer("pod", pod.task)
    for request in (
        pod.take,
        lambda: pod.log(0, "one\ntw"),
        lambda: pod.log(4, "two\n"),
        lambda: pod.commit(1, "value"),
        lambda: pod.call("save-page", {"number": 0, "page": {"loops": [], "once": {}}}),
        lambda: pod.call("share", {"key": "key", "proposal": {"a": 1}}),
        pod.finish,
    ):
        first, before = request(), lasting(server)
        if replaced:
            server.kill()
            server.start()
        assert (request(), lasting(server)) == (first, before)
    assert (server.joblog(pod.task), pod.take()) == ("one\ntwo\n", None)
    with pytest.raises(FencedError):
        pod.commit(2, "after the end")


def lasting(server):
    return {path: data for path, data in snapshot(server.volume).items() if ".drafts/" not in path}


def test_a_commit_that_was_held_up_does_not_undo_a_later_one(server):
    pod = at_work(server)
    pod.commit(2, "later")
    pod.commit(1, "earlier")
    assert at_work(server, "next", attempt=(1, 2)).assignment.checkpoint.value == "later"


def test_another_process_in_the_same_pod_does_not_get_the_attempt(server):
    assert at_work(server).take("second") is None


def test_lines_reach_the_joblog_after_a_heartbeat(server):
    at_work(server, name="quiet").log(0, "")
    Gated(server).wait_for_joblog("from 0").let(1).wait_for_joblog("committed 1")
