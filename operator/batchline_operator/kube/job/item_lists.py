"""Fetches the lists that a job's steps fan out over from the store server, and keeps them while in use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus

from batchline_operator.api.item_lists import ItemList, ListRequest
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.decide import Decision, Observation
from batchline_operator.control.job.item_lists import ListAnswer, as_failure
from batchline_operator.kube.cache import Key, key_of
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.connections import StoreConnections
from batchline_operator.kube.store_server.operator_requests import OperatorRequests

OLD_SERVER = "It waits for the store server to be upgraded, which can then keep its list."


class ItemLists:
    def __init__(self, requests: OperatorRequests, connections: StoreConnections) -> None:
        self._requests, self._connections = requests, connections
        self._in_use: dict[Key, dict[ListRequest, ItemList]] = {}

    async def decide_with_lists(
        self, observed: Observation, decide: Callable[[Observation], Decision]
    ) -> Decision:
        """Decide. If that needs lists which are not at hand, fetch them and decide again."""
        key, asked = key_of(observed.job), set[ListRequest]()
        answers: dict[ListRequest, ListAnswer] = dict(self._in_use.get(key, {}))

        def look_up(request: ListRequest) -> ListAnswer:
            asked.add(request)
            return answers.get(request, Waiting())

        while True:
            decision = decide(replace(observed, look_up_list=look_up))
            if asked <= answers.keys():
                break
            for request in asked - answers.keys():
                answers[request] = answer = await self._fetch(observed, request)
                if isinstance(answer, ItemList):
                    answers[request.once_fixed(answer)] = answer
        self.forget(key)
        used = {each: found for each in asked if each.digest and isinstance(found := answers[each], ItemList)}
        if used and not decision.status.result:
            self._in_use[key] = used
        return decision

    def forget(self, key: Key) -> None:
        self._in_use.pop(key, None)

    async def _fetch(self, observed: Observation, request: ListRequest) -> ListAnswer:
        namespace = observed.job.namespace
        if absence := observed.behind or self._connections.view(namespace, request.instance).absence:
            return absence
        try:
            answer = await self._requests.post(namespace, "items", request.to_json())
        except ServerError as error:
            if error.code == HTTPStatus.NOT_FOUND:
                return Waiting(OLD_SERVER)
            return Waiting(f"It waits for its list. {error}", timed=True)
        return as_failure(answer["unusable"]) if "unusable" in answer else ItemList.from_json(answer)
