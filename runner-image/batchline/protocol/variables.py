"""The `BATCHLINE_*` variables, which every process of a step inherits."""

from __future__ import annotations

import json

from batchline.protocol import partition_items
from batchline.protocol.runner_paths import RunnerPaths
from batchline.protocol.task import Task
from batchline.volume import layout

JOB = "BATCHLINE_JOB"
APPLICATION = "BATCHLINE_APPLICATION"
INSTANCE = "BATCHLINE_INSTANCE"
STEP = "BATCHLINE_STEP"
EXECUTION = "BATCHLINE_EXECUTION"
ATTEMPT = "BATCHLINE_ATTEMPT"
PARAMETERS = "BATCHLINE_PARAMETERS"
PARTITION = "BATCHLINE_PARTITION"
PARTITIONS = "BATCHLINE_PARTITIONS"
ITEM = "BATCHLINE_ITEM"
ITEM_JSON = "BATCHLINE_ITEM_JSON"
SOURCE_DIR = "BATCHLINE_SOURCE_DIR"
WORK_DIR = "BATCHLINE_WORK_DIR"
PRINT_DIR = "BATCHLINE_PRINT_DIR"
OUTPUTS = "BATCHLINE_OUTPUTS"
RESULT = "BATCHLINE_RESULT"
STOP_FILE = "BATCHLINE_STOP_FILE"

# These are for runner/startup/sitecustomize.py, in each Python that a step starts.
IMPORT_PATH = "BATCHLINE_IMPORT_PATH"
PYTHON_DIR = "BATCHLINE_PYTHON_DIR"
SUPERVISOR = "BATCHLINE_SUPERVISOR"
LOST_WORK_FILE = "BATCHLINE_LOST_WORK_FILE"

# These reach only the runner. They say which values are secret.
SECRET_PREFIX = "BATCHLINE_SECRET_"
SECRET_PATHS = "BATCHLINE_SECRETS_IN"


def for_parameter(name: str) -> str:
    return "BATCHLINE_PARAM_" + name.upper().replace("-", "_")


def for_task(task: Task, paths: RunnerPaths) -> dict[str, str]:
    """The variables that describe an attempt to its processes."""
    volume = paths.volume.resolve()
    return {
        JOB: task.job,
        APPLICATION: task.application,
        INSTANCE: task.instance,
        STEP: task.attempt.step,
        EXECUTION: str(task.attempt.execution),
        ATTEMPT: str(task.attempt.number),
        PARTITION: str(task.attempt.partition or 0),
        PARTITIONS: str(task.partitions or 1),
        ITEM: partition_items.as_text(task.item or ""),
        ITEM_JSON: task.item or "",
        SOURCE_DIR: str(paths.source),
        WORK_DIR: str(volume / layout.work_folder(task.work)),
        PRINT_DIR: str(volume / layout.print_folder(task.joblog)),
        OUTPUTS: str(paths.outputs) if task.partitions is None else "",
        RESULT: str(paths.value),
        STOP_FILE: str(paths.stop_flag),
        PARAMETERS: json.dumps(task.parameters, ensure_ascii=False, separators=(",", ":")),
        **{for_parameter(name): value for name, value in task.parameters.items()},
    }
