"""What a restart's options ask for."""

from batchline_operator.api.status import RunStatus


def override_values(status: RunStatus) -> dict[str, str]:
    return {override.name: override.value for override in status.overrides}
