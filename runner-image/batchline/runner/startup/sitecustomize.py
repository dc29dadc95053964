"""Sets the import path of each Python that a step starts. Only this folder is added to PYTHONPATH.

`source` itself must not be in PYTHONPATH, where it would replace the modules of the step's tools.
A tool may bring any version of Python, so this keeps to old syntax, and imports little.
"""

import os
import sys

# As in batchline.protocol.variables.
IMPORT_PATH = "BATCHLINE_IMPORT_PATH"
PYTHON_DIR = "BATCHLINE_PYTHON_DIR"
SUPERVISOR = "BATCHLINE_SUPERVISOR"
LOST_WORK_FILE = "BATCHLINE_LOST_WORK_FILE"
# As in batchline.protocol.debugger.
POST_MORTEM = "BATCHLINE_PDB"
# As in batchline.runner.lost_work.detector.
SPAWNED_CHILDREN = "BATCHLINE_SPAWNED_CHILDREN"
SPAWN_COMMANDS = ("multiprocessing.spawn import", "multiprocessing.forkserver import")


def _prepare():
    # type: () -> None
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if sys.hexversion < 0x030A0000 or IMPORT_PATH not in os.environ:
        return
    entries = os.environ[IMPORT_PATH].split(os.pathsep)
    bundle, folders = entries[0], entries[1:]
    _watch_if_spawned(bundle)
    python_dir = os.path.realpath(os.path.dirname(sys.executable))
    is_own_program = _is_program_in(folders)
    is_command = os.environ.get(SUPERVISOR) == str(os.getppid())
    if is_own_program or is_command:
        os.environ[PYTHON_DIR] = python_dir  # The step has chosen this Python, also for its own children.
    if os.environ.get(PYTHON_DIR) != python_dir:
        sys.path.append(bundle)
    elif is_own_program or not _is_installed_program():
        sys.path[:0] = entries
    else:
        sys.path[:] = [bundle] + sys.path + folders  # noqa: RUF005
    if is_own_program and is_command and os.environ.get(LOST_WORK_FILE):
        from batchline.runner.lost_work import script

        script.watch(os.environ.pop(LOST_WORK_FILE))
    if is_command and os.environ.get(POST_MORTEM):
        from batchline.runner import debugging

        debugging.watch_script()


def _watch_if_spawned(bundle):
    # type: (str) -> None
    """Detect lost work if the step's `multiprocessing` started this Python, as a child or a fork server."""
    setting = os.environ.get(SPAWNED_CHILDREN, "").split(":", 2)
    if setting[0] == str(os.getppid()) and any(each in " ".join(sys.orig_argv) for each in SPAWN_COMMANDS):
        sys.path.insert(0, bundle)  # Without the job's folders, whose modules could replace Python's.
        from batchline.runner.lost_work import script

        script.install_detector(setting[1], setting[2])
        del sys.path[0]


def _module_to_run():
    # type: () -> str
    """The name after -m, or nothing. Python has not yet put it in sys.argv."""
    if sys.argv[0] != "-m":
        return ""
    word = sys.orig_argv[-len(sys.argv)]
    return word.partition("m")[2] if word.startswith("-") else word


def _is_program_in(folders):
    # type: (list[str]) -> bool
    """Whether Python was told to run a script of `source`, or a module of one of the folders."""
    module = _module_to_run()
    if module:
        paths = [os.path.join(folder, *module.split(".")) for folder in folders]
        return any(os.path.isfile(path + end) for path in paths for end in (".py", "/__main__.py"))
    script = os.path.realpath(sys.argv[0])
    return os.path.isfile(script) and script.startswith(os.path.realpath(folders[0]) + os.sep)


def _is_installed_program():
    # type: () -> bool
    return sys.argv[0] == "-m" or os.path.basename(os.path.dirname(sys.argv[0])) == "bin"


_prepare()
# The image's own sitecustomize takes this one's place. If there is none, `site` expects the ImportError.
_this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
