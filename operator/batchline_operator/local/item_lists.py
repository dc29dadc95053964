"""The lists that the steps of a local run fan out over, which it reads straight from the volume."""

from __future__ import annotations

from pathlib import Path

from batchline.flow.results import Reason, failed
from batchline_operator.api.item_lists import ItemList, ListRequest, UnusableListError
from batchline_operator.control.job.item_lists import ListAnswer, as_failure
from batchline_operator.store import item_lists


class LocalItemLists:
    def __init__(self, volume: Path) -> None:
        self._volume, self._fixed = volume, dict[ListRequest, ItemList]()

    def look_up(self, request: ListRequest) -> ListAnswer:
        if request in self._fixed:
            return self._fixed[request]
        try:
            found = item_lists.look_up(self._volume, request)
        except UnusableListError as error:
            return as_failure(error)
        except OSError as error:
            return failed(Reason.START_FAILED, f"The step's list cannot be kept on the volume: {error}.")
        self._fixed[request.once_fixed(found)] = found
        return found
