"""A wait, `logs -f` or the console can outlast a token or a certificate."""

import asyncio
import json
import os
import shutil
import subprocess

import pytest

from batchline_operator.kube.client import JOBS, ApiError, is_transient
from batchline_operator.kube.login import credentials
from batchline_operator.kube.login.kubeconfig import KubeconfigError
from batchline_operator.kube.store_server.client import ServerError, UnreachableError
from batchline_operator.remote.session import connect, describe_error
from tests.support import BATCHLINE, until
from tests.support.laptop import Row, answer, open_laptop, script

PAST, FUTURE = "2001-01-01T00:00:00Z", "2999-01-01T00:00:00.5+01:00"
# It counts its runs, waits while there is a file `hold`, and fails if there is no file `status`.
PLUGIN = script(
    'echo >>runs; while [ -e hold ]; do sleep 0.02; done; status=$(cat status) && work/plugin "$status"'
)


@pytest.fixture
def laptop(tmp_path):
    """Its servers answer 401 to all but the token or certificate that `valid` names."""

    def guarded(request):
        who = request.certificate or (request.authorization or "").removeprefix("Bearer ")
        return answer(request) if who == laptop.valid else (401, {"message": "Unauthorized"})

    with open_laptop(tmp_path, {}) as laptop:
        laptop.answer = guarded
        issue(laptop, "ana")
        yield laptop


def issue(laptop, token, **status):
    laptop.write("next", json.dumps({"token": token, **status})).replace(laptop.home / "status")
    laptop.valid = token


def runs(laptop):
    return len((laptop.home / "runs").read_text())


def sent(laptop):
    return [each.certificate or each.authorization.split()[1] for each in laptop.servers["dev"].requests]


def in_session(laptop, work, user=PLUGIN):
    async def run():
        async with connect(None, None, None, print) as session:
            await work(session)

    with laptop.entered(Row({}, user)):
        asyncio.run(run())


async def request(session):
    await session.client.request("POST", JOBS.path("default"), {})


async def watch(session):
    assert [event["type"] async for event in session.client.watch(JOBS, "default")] == ["BOOKMARK"]


async def port_forward(session):
    try:
        await session.servers["default"].get("health")
    except UnreachableError as error:  # The stand-in let it in, but does not upgrade.
        if "its pod is not running" not in str(error):
            raise


ROUTES = pytest.mark.parametrize("route", [request, watch, port_forward])


@ROUTES
def test_a_refused_token_is_renewed_once_for_all_who_wait(laptop, route):
    async def work(session):
        await route(session)
        issue(laptop, "bo", expirationTimestamp=FUTURE)
        await asyncio.gather(route(session), route(session), route(session))
        await route(session)

    in_session(laptop, work)
    assert (runs(laptop), sent(laptop).count("bo")) == (2, 4)


@ROUTES
def test_an_expired_token_is_renewed_before_it_is_sent(laptop, route):
    async def work(session):
        issue(laptop, "bo")
        await route(session)

    issue(laptop, "ana", expirationTimestamp=PAST)
    in_session(laptop, work)
    assert sent(laptop) == ["bo"]


@ROUTES
def test_a_plugin_that_fails_later_ends_the_command_only_once_the_old_token_is_refused(laptop, route, capfd):
    async def work(session):
        (laptop.home / "status").unlink()
        await route(session)
        laptop.valid = "bo"
        await route(session)

    issue(laptop, "ana", expirationTimestamp=PAST)
    with pytest.raises(KubeconfigError, match="failed with exit code 1"):
        in_session(laptop, work)
    assert sent(laptop) == ["ana", "ana"]
    assert "status: No such file" in capfd.readouterr().err


@ROUTES
@pytest.mark.parametrize("user", [PLUGIN, {"token": "ana"}], ids=["plugin", "token"])
def test_a_refusal_that_renewing_does_not_cure_is_final(laptop, route, user):
    laptop.valid = "bo"
    with pytest.raises((ApiError, ServerError)) as caught:
        in_session(laptop, route, user)
    assert describe_error(caught.value) == "The cluster does not accept your credentials. Log in again."
    assert not is_transient(caught.value)
    assert not isinstance(caught.value, UnreachableError)
    assert sent(laptop) == ["ana"]


@pytest.mark.parametrize("recheck", [False, True], ids=["after a refusal", "in time"])
@pytest.mark.parametrize(
    "user",
    [{"tokenFile": "now.token"}, {"client-certificate": "now.crt", "client-key": "now.key"}],
    ids=["token", "certificate"],
)
def test_files_are_read_again(laptop, monkeypatch, user, recheck):
    def rotate(name):
        laptop.valid = name
        laptop.write("work/now.token", f"{name}\n")
        for end in ("crt", "key"):
            shutil.copy(laptop.home / f"pki/{name}.{end}", laptop.home / f"work/now.{end}")

    async def work(session):
        await request(session)
        rotate("bo")
        await request(session)

    monkeypatch.setattr(credentials, "RECHECK_SECONDS", -1e6 if recheck else 1e6)
    rotate("ana")
    in_session(laptop, work, user)
    assert sent(laptop) == (["ana", "bo"] if recheck else ["ana", "ana", "bo"])


def test_a_plugins_new_certificate_gets_a_new_connection(laptop):
    async def work(session):
        await request(session)
        laptop.valid = "bo"
        shutil.copy("pki/bo.json", "pki/ana.json")
        await request(session)

    in_session(laptop, work, script("cat pki/ana.json"))
    assert sent(laptop) == ["ana", "ana", "bo"]


def test_a_login_at_a_prompt_outlasts_the_request_that_began_it(laptop):
    async def work(session):
        issue(laptop, "bo")
        hold = laptop.write("hold", "")
        impatient = asyncio.create_task(port_forward(session))
        await asyncio.to_thread(until, lambda: runs(laptop) == 2, "the plugin to start")
        impatient.cancel()
        await asyncio.wait([impatient])
        hold.unlink()
        await request(session)

    in_session(laptop, work)
    assert (runs(laptop), sent(laptop)[-1]) == (2, "bo")


def test_an_interrupted_login_leaves_no_plugin(laptop):
    async def run():
        login = asyncio.create_task(connect(None, None, None, print).__aenter__())
        await asyncio.to_thread(until, (laptop.home / "pid").exists, "the plugin to start")
        login.cancel()
        await asyncio.wait([login])

    with laptop.entered(Row({}, script("sh -c 'echo $PPID' >new; mv new pid; exec sleep 900"))):
        asyncio.run(run())
    with pytest.raises(ProcessLookupError):
        os.kill(int((laptop.home / "pid").read_text()), 0)


def test_the_console_goes_on_watching_with_a_new_token(laptop):
    def watches_as(token):
        assert console.poll() is None, console.stderr.read()
        requests = laptop.servers["dev"].requests
        return any("watch=true" in each.path and each.authorization == f"Bearer {token}" for each in requests)

    words, env = [BATCHLINE, "ui", "--no-browser"], laptop.prepare(Row({}, PLUGIN))
    with subprocess.Popen(words, env=env, cwd=laptop.home, stderr=subprocess.PIPE, text=True) as console:
        try:
            until(lambda: watches_as("ana"), "the first watch")
            issue(laptop, "bo")
            until(lambda: watches_as("bo"), "a watch with the new token")
        finally:
            console.kill()
    assert set(sent(laptop)) == {"ana", "bo"}
