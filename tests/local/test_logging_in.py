"""The `oidc` auth provider, and that no error quotes a credential."""

import base64
import json
import time
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import yaml

from tests.support.api_server import serving
from tests.support.certificates import make_certificate

EMPTY = {"metadata": {}, "items": []}


def id_token(seconds):
    claims = json.dumps({"exp": int(time.time()) + seconds, "name": "???>>>"}).encode()
    return f"SECRET.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.SECRET"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def api(certificate):
    with serving(lambda _: (200, EMPTY), certificate) as server:
        yield server


@pytest.fixture
def issuer(certificate):
    """It takes a refresh token once, and only from a client that names itself in the form."""

    def answer(request):
        if request.method == "GET":
            return 200, {"token_endpoint": server.endpoint}
        form = parse_qs(request.body)
        if form["refresh_token"] != [server.valid] or form.get("client_id") != ["kubernetes"]:
            return 400, {"error": "invalid_grant", "error_description": f"Bad token: {request.body}"}
        server.valid += "+"
        return 200, {"id_token": server.id_token, "refresh_token": server.valid}

    with serving(answer, certificate) as server:
        server.endpoint, server.valid, server.id_token = f"{server.url}/token", "SECRET", id_token(3600)
        yield server


@pytest.fixture
def list_as(batchline, api, certificate, monkeypatch):
    monkeypatch.setenv("BATCHLINE_DEBUG", "1")
    Path(".netrc").write_text("default login netrc password SECRET\n")
    monkeypatch.setenv("NETRC", ".netrc")

    def list_as(user=None, **cluster):
        if user is not None:
            cluster |= {"server": api.url, "certificate-authority": str(certificate[0])}
            config = {
                "current-context": "work",
                "contexts": [{"name": "work", "context": {"cluster": "work", "user": "ana"}}],
                "clusters": [{"name": "work", "cluster": cluster}],
                "users": [{"name": "ana", "user": user}, {"name": "1e3", "user": {"token": "y"}}],
            }
            Path("config").write_text(json.dumps(config))
        done = batchline("list", "jobs", "--kubeconfig", "config")
        assert "SECRET" not in done.stdout + done.stderr
        return done

    return list_as


@pytest.fixture
def oidc(issuer, certificate):
    def oidc(changes=None):
        config = {
            "idp-issuer-url": issuer.url,
            "idp-certificate-authority-data": base64.b64encode(certificate[0].read_bytes()).decode(),
            "client-id": "kubernetes",
            "client-secret": "SECRET",
            "id-token": id_token(-1),
            "refresh-token": "SECRET",
        }
        config = {key: value for key, value in (config | (changes or {})).items() if value}
        return {"auth-provider": {"name": "oidc", "config": config}}

    return oidc


def test_an_expired_token_is_refreshed_once_and_saved_for_kubectl(list_as, oidc, api, issuer):
    Path("real").touch(0o600)
    Path("config").symlink_to("real")
    assert [list_as(oidc({"client-secret": None})).returncode, list_as().returncode] == [0, 0]
    assert [each.authorization for each in api.requests] == [f"Bearer {issuer.id_token}"] * 2
    saved = yaml.safe_load(Path("real").read_text())["users"][0]["user"]["auth-provider"]["config"]
    assert (saved["refresh-token"], issuer.valid) == ("SECRET+", "SECRET+")
    assert 'token: "y"' in Path("real").read_text()
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_a_token_that_expires_while_in_use_is_refreshed(list_as, oidc, api, issuer, certificate):
    def answer(request):
        issuer.id_token = second
        return (401, {"message": "Unauthorized"}) if len(server.requests) == 1 else (200, EMPTY)

    issuer.id_token = first = id_token(1)
    second = id_token(3600)
    with serving(answer, certificate) as server:
        api.url = server.url
        assert list_as(oidc()).returncode == 0
    assert [each.authorization for each in server.requests] == [
        f"Bearer {first}",
        f"Bearer {second}",
    ]


def test_an_issuer_that_cannot_be_verified_is_sent_nothing(list_as, oidc, api, issuer):
    done = list_as(oidc({"idp-certificate-authority-data": None}))
    assert done.returncode == 252
    assert issuer.requests == []
    assert api.requests == []
    assert "certificate cannot be verified" in done.stderr


def test_a_token_endpoint_without_tls_is_sent_nothing(list_as, oidc, issuer):
    with serving(lambda _: (200, {})) as clear:
        issuer.endpoint = clear.url
        assert "must use https" in list_as(oidc()).stderr
        assert clear.requests == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"client-id": None}, "there is no client-id"),
        ({"refresh-token": None, "id-token": "SECRET"}, "there is no refresh-token"),
        ({"refresh-token": "SECRET-spent"}, "refused (HTTP 400, invalid_grant). Log in again"),
        ({"client-secret": ["SECRET"]}, "users.0.user.auth-provider.config.client-secret has the wrong type"),
    ],
)
def test_a_failing_provider_is_explained_without_its_tokens(list_as, oidc, api, changes, cause):
    done = list_as(oidc(changes))
    assert done.returncode == 252, done.stderr
    assert cause in done.stderr, done.stderr
    assert api.requests == [], done.stderr


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({"client-certificate-data": "SECRET00", "client-key-data": "SECRET00"}, "not a matching pair"),
        ({"username": "ana", "password": ["SECRET"]}, "users.0.user.password has the wrong type"),
    ],
)
def test_a_malformed_user_is_not_quoted(list_as, user, cause):
    assert cause in list_as(user).stderr


@pytest.mark.parametrize("line", ["token: *SECRET", "token: !SECRET x", 'token: "SECRET'])
def test_malformed_yaml_is_not_quoted(list_as, line):
    Path("config").write_text(f"users:\n- user:\n    {line}")
    assert "config is not valid YAML, at line" in list_as().stderr


def test_a_proxys_password_is_not_quoted(list_as):
    with serving(lambda _: (407, {})) as proxy:
        done = list_as({"token": "SECRET"}, **{"proxy-url": proxy.url.replace("//", "//ana:SECRET@")})
    assert "its proxy answers 407" in done.stderr
