"""The real server sends notices to HTTP and SMTP servers that the tests start."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import requests

from batchline_operator.server.notices import apprise_process
from tests.support import until
from tests.support.receivers import TOKEN, Mailbox, Webhook
from tests.support.store_server import StoreServer

SUBJECT = {"kind": "BatchJob", "name": "job", "uid": "u"}


@pytest.fixture
def server(tmp_path):
    with StoreServer(tmp_path, claim="claim") as server:
        server.paths.channels.mkdir()
        yield server


def set_channels(server, **values):
    for name, value in values.items():
        (server.paths.channels / ".draft").write_text(value)
        (server.paths.channels / ".draft").replace(server.paths.channels / name)


def notice(name, *to, age=timedelta(), **more):
    time = (datetime.now(UTC) - age).isoformat()
    fields = {"id": name, "event": "Failed", "time": time, "to": to, "title": name, "text": "Step: main"}
    return {"subject": SUBJECT, "notice": fields | more}


def offer(server, *notices, channels=()):
    return server.operator("notices", notices=notices, channels=channels)


def settled(server):
    until(lambda: not offer(server).get("waiting"), lambda: offer(server), pause=0.02)


def failing(server):
    return until(lambda: (answer := offer(server)).get("unsent") and answer, "a failure", pause=0.02)


def test_a_notice_reaches_a_webhook_and_a_mailbox_as_text_with_details_only_where_asked(server):
    details = "<script>alert(1)</script> & Müller"
    with Webhook() as hook, Mailbox() as mail:
        set_channels(server, hook=f"'{hook.url}'\n", mail=f"{mail.url}&format=html")
        sent = notice("job has failed", "hook", "mail", details=details, detailsTo=["mail"])
        assert offer(server, sent)["taken"] == ["job has failed"]
        settled(server)
    ((posted,), (message,)) = hook.received, mail.received
    assert (posted["title"], posted["message"], posted["type"]) == ("job has failed", "Step: main", "failure")
    assert (message["Subject"], message["To"]) == ("job has failed", "ops@example.com")
    assert details in message.get_body(("plain",)).get_content()
    assert "&lt;script&gt;" in message.get_body(("html",)).get_content()


def test_a_server_that_is_killed_before_it_sends_sends_afterwards_and_only_once(server):
    with Webhook() as hook:
        assert offer(server, notice("a", "pager"))["taken"] == ["a"]  # It has no channel yet.
        server.kill()
        set_channels(server, pager=hook.url)
        server.start()
        until(lambda: hook.received, "the notice, with no word from the operator", pause=0.02)
        settled(server)
        server.kill()
        server.start()
        assert offer(server, notice("a", "pager")) == {"taken": ["a"]}
    assert hook.titles == ["a"]


def test_a_url_that_refuses_is_retried_alone_and_is_never_shown(server):
    with Webhook() as good, Webhook(lambda body: 500) as bad:
        set_channels(server, pager=f"{bad.url},{good.url}")
        offer(server, notice("a", "pager"))
        answer = failing(server)
        assert [(each["channel"], each["subject"]) for each in answer["unsent"]] == [("pager", SUBJECT)]
        stored = [path.read_text() for path in (server.volume / "notices").rglob("*.json")]
        assert len(stored) == 1
        shown = [json.dumps(answer), server.errors, *stored, server.ask("channels", name="pager")[1].decode()]
        assert [text for text in shown if TOKEN in text or "127.0.0.1" in text] == []
        server.kill()
        bad.answer = lambda body: 200
        server.start()
        settled(server)
    assert good.titles == bad.titles == ["a"]


def test_neither_a_channel_that_hangs_nor_a_notice_that_is_always_refused_holds_up_others(server):
    with (
        Webhook(lambda body: None) as dead,
        Webhook(lambda body: 400 if body["title"] == "a" else 200) as picky,
    ):
        set_channels(server, dead=dead.url, picky=picky.url)
        offer(server, notice("a", "dead", "picky"), notice("b", "dead", "picky"))
        until(lambda: picky.titles == ["b"] and dead.tries, "the second notice", pause=0.02)
        assert dead.tries == 1


def test_on_a_volume_that_takes_no_file_a_notice_is_sent_but_is_not_taken_until_then(server):
    (server.volume / "notices").write_text("No folder can be made here.")
    with Webhook() as hook:
        assert "taken" not in offer(server, notice("a", "pager"))
        set_channels(server, pager=hook.url)
        until(lambda: offer(server, notice("a", "pager")).get("taken"), "the handover", pause=0.05)
    assert hook.titles == ["a"]


def test_a_notice_is_given_up_after_a_day_and_the_operator_is_told(server):
    told = [offer(server, notice("a", "pager", age=timedelta(hours=25)))]
    until(lambda: told[-1].get("dropped") or told.append(offer(server)), "the notice to go", pause=0.02)
    assert [each["cause"] for each in told[-1]["dropped"]] == [
        "The Secret batchline-notify, which needs the key pager, is missing or empty."
    ]
    assert offer(server) == {}


def test_a_missing_key_and_an_unusable_url_show_before_anything_is_sent(server):
    set_channels(server, half=f"json://127.0.0.1/\nnosuch://{TOKEN}")
    wanted = {
        "half": "URL 2 of 2 in the key half of the Secret batchline-notify is not one that Apprise can use.",
        "typo": "The Secret batchline-notify has no key typo.",
        "../trust/key": "The Secret batchline-notify has no key ../trust/key.",
    }
    until(lambda: offer(server, channels=[*wanted]).get("unusable") == wanted, "the check")
    set_channels(server, half="json://127.0.0.1/")
    until(lambda: server.json("channels", name="half") == {}, "the mended value")


@pytest.mark.parametrize(
    ("value", "urls"),
    [
        ("a://x\n", ["a://x"]),
        ('\ufeff "a://x?to=p,q"\r\n', ["a://x?to=p,q"]),
        ("# The pager.\n'a://x', 'b://y'\n\nc://z d://w", ["a://x", "b://y", "c://z", "d://w"]),
        ("a://x?from=Night Batch <b@x>&link=https://y", ["a://x?from=Night Batch <b@x>&link=https://y"]),
        (" \n", []),
    ],
)
def test_a_value_is_read_as_people_save_it(value, urls):
    assert apprise_process.urls_in(value) == urls


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # From Apprise's plugins.
@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("slack://T0000/B0000/XXXX", "&lt;!channel&gt; &lt;a|b&gt;"),
        ("pagerduty://integration@api", '"event_action": "trigger"'),
    ],
)
def test_slack_gets_no_markup_and_pagerduty_an_incident_with_the_runs_name(url, expected, monkeypatch):
    posted = []

    def request(session, method, url, data=None, **_):
        posted.append(data)
        answer = requests.Response()
        answer.status_code, answer._content = 200, b"ok"
        return answer

    monkeypatch.setattr(requests.Session, "request", request)
    sent = {"key": "k", "event": "Failed", "title": "ledger", "text": "<!channel> <a|b>", "reached": []}
    outcomes = list(apprise_process.send(apprise_process.services_in(url), [sent]))
    assert outcomes == [{"key": "k", "position": 0, "sent": True}]
    assert "ledger" in posted[0]
    assert expected in posted[0]
