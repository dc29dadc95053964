"""The copy of a schedule's record of dates, between the operator's saver and a real server."""

import asyncio
import json
from dataclasses import replace
from types import SimpleNamespace

from batchline.protocol import server_api
from batchline_operator.api.date_record import DateRecord
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.schedule.saved_dates import DATES, DateSaver
from batchline_operator.kube.store_server.client import ServerError
from tests.support.schedules import Nights
from tests.support.store_server import KEY


class Saver:
    """A DateSaver for one schedule, which is a new one of the same name for each Saver."""

    def __init__(self, server):
        self.schedule, self._server, self.posts = Nights().schedule, server, 0
        self._woken = set()
        cache = SimpleNamespace(in_namespace=lambda _: [self.schedule])
        informers = SimpleNamespace(
            schedules=SimpleNamespace(cache=cache, queue=self._woken),
            claims=SimpleNamespace(cache=SimpleNamespace(get=lambda _: "claim")),
        )
        self._saver = DateSaver(informers, SimpleNamespace(server_of=lambda _: "server", post=self._post))

    def save(self, letters):
        """Returns the claim's letters for March or its trouble, and whether the schedule was woken."""
        record = DateRecord(months={"2027-03": letters} if letters else {})
        self.schedule = replace(self.schedule, status=self.schedule.status.with_changes(dates=record))
        self._woken.clear()
        self.retry_at = asyncio.run(self._saver.reconcile(Key(DATES, "default")))
        saved = self._saver.saved(self.schedule)
        shown = saved if isinstance(saved, str) else saved.months.get("2027-03")
        return shown, key_of(self.schedule) in self._woken

    async def _post(self, _namespace, route, body):
        self.posts += 1
        status, data = self._server.ask(f"operator/{route}", body, {server_api.KEY_HEADER: KEY})
        if status != 200:
            raise ServerError(data.decode(), status)
        return json.loads(data)


def test_a_schedule_that_is_created_again_gets_the_earlier_ones_dates_from_a_new_server(server):
    first = Saver(server)
    assert [first.save(letters) for letters in ("", "CR", "CF")] == [
        (None, True),
        ("CR", False),
        ("CF", False),
    ]
    server.kill()
    second = Saver(server.start())
    assert second.save("...C") == ("CF.C", True)
    # A schedule with an invalid spec does not take them in, and its pass asks again.
    assert (second.save("...C"), second.save("CF.C"), second.posts) == (("CF.C", False), ("CF.C", False), 1)


def test_a_damaged_copy_is_named_with_its_cure_and_is_written_again_once_removed(server):
    saver, path = Saver(server), server.volume / "dates/default/s.json"
    saver.save("CF")
    path.write_text(path.read_text().replace("CF", "CC"))
    trouble, is_woken = saver.save("CFC")
    assert "dates/default/s.json is damaged" in trouble
    assert "kubectl -n default exec batchline-joblogs -- rm /" in trouble
    assert (is_woken, saver.save("CFC"), saver.retry_at is None) == (True, (trouble, False), False)
    path.unlink()
    assert (saver.save("CFC"), saver.retry_at, path.exists()) == (("CFC", True), None, True)
