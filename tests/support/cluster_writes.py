"""The operator's own count of its writes to the API server."""

import re

from tests.support import until

QUIET_SECONDS = 4  # Longer than the operator puts off any write.


def writes_so_far(cluster):
    counts = re.findall(
        r'^batchline_api_requests_total\{method="(?!GET)\w+"\} (\S+)', cluster.metrics(), re.M
    )
    return int(sum(map(float, counts)))


def writes_when_quiet(cluster):
    """The count, once it has stopped growing."""
    counts = [None]

    def is_quiet():
        counts.append(writes_so_far(cluster))
        return counts[-1] == counts[-2]

    until(is_quiet, "the operator to stop writing", pause=QUIET_SECONDS)
    return counts[-1]
