"""Keeps the notices that are still to be sent on the volume, and marks those that have been."""

from __future__ import annotations

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from batchline.volume import durable
from batchline_operator.api.notice_messages import Submission
from batchline_operator.store import records

log = logging.getLogger(__name__)


class Delivery(Submission):
    """A notice on its way to one channel."""

    channel: str
    reached: list[int] = []
    """The positions of the channel's URLs that have the notice already."""

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.notice.id}/{self.channel}".encode()).hexdigest()[:32]


class Outbox:
    """One claim's notices. A claim that is restored from a backup has another UID, so it sends none again."""

    def __init__(self, volume: Path, namespace: str, claim: str) -> None:
        self._folder = volume / "notices" / f"{namespace}.{claim}"

    def read(self) -> tuple[list[Delivery], dict[str, float]]:
        """The deliveries that are still to be made, and when each other was finished, oldest first."""
        waiting, done = [], {}
        for path in sorted(self._folder.glob("*")):  # So KEY.done comes before KEY.json.
            try:
                if path.suffix == ".done":
                    done[path.stem] = path.stat().st_mtime
                elif path.suffix != ".json" or path.stem in done:
                    path.unlink()
                elif delivery := records.read(path, Delivery.model_validate):
                    waiting.append(delivery)
            except (OSError, records.DamagedRecordError) as error:
                log.warning("The notice %s is passed over: %s", path.name, type(error).__name__)
        return waiting, dict(sorted(done.items(), key=lambda each: each[1]))

    def save(self, delivery: Delivery) -> bool:
        """Store the delivery, and return whether that worked. It does not on a full volume."""
        try:
            durable.make_folder(self._folder)
            records.replace(self._folder / f"{delivery.key}.json", records.encode(delivery.to_json()))
        except OSError:
            return False
        return True

    def finish(self, key: str) -> None:
        """Replace a delivery by an empty mark, as far as the volume allows. At worst it is sent again."""
        with suppress(OSError):
            durable.make_folder(self._folder)
            (self._folder / f"{key}.done").touch()
        with suppress(OSError):
            (self._folder / f"{key}.json").unlink(missing_ok=True)
            durable.sync_folder(self._folder)

    def forget(self, keys: list[str]) -> None:
        for key in keys:
            with suppress(OSError):
                (self._folder / f"{key}.done").unlink()
