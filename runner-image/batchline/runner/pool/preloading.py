"""The preloading process: imports a pool's modules, and then forks a process for each `run` attempt.

It never reads an attempt, so no fork has anything of an earlier one's.
"""

from __future__ import annotations

import atexit
import faulthandler
import gc
import json
import os
import posix  # gevent and the like replace functions of `os`, and leave these alone.
import socket
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NoReturn

import batchline
from batchline.protocol.runner_paths import POD_PATHS, RunnerPaths
from batchline.runner import application, forking, import_path, interpreter
from batchline.runner.application_code import OWN_CODE
from batchline.runner.lost_work import coroutines
from batchline.runner.pool import step_start
from batchline.runner.pool.fork_hazards import ForkHazards
from batchline.runner.pool.generators import Generators
from batchline.runner.pool.import_watch import ImportWatch
from batchline.runner.pool.quick_exit import QuickExit
from batchline.runner.pool.read_files import ReadFiles
from batchline.system import linux


def main(paths: RunnerPaths, descriptor: int) -> None:
    """Preload, and serve the supervisor. This returns only in a fork, when its step's function has."""
    control = socket.socket(fileno=descriptor)
    control.set_inheritable(False)
    with control.makefile("rb") as lines:
        modules, environment = json.loads(lines.readline())
    forking.forget_the_supervisor(environment)
    quick_exit, generators, files = QuickExit(), Generators(), ReadFiles()
    prepared = _Imports(paths, control.fileno()).run(modules, ForkHazards(generators, files))
    generators.stop_watching()
    quick_exit.prepare()
    request = _serve(control)
    os.setsid()
    generators.seed_anew()
    files.reopen()
    output, channel = _receive(request, 2)
    for stream in (1, 2):
        os.dup2(output, stream)
    posix.close(output)
    assignment, variables = step_start.receive(request.detach(), paths)
    os.environ.update(variables)
    quick_exit.begin_step()
    application.main(assignment, paths, channel, prepared)
    quick_exit.allow()


class _Imports:
    """Imports the modules in the order in which a step would, and tells the supervisor how that goes."""

    def __init__(self, paths: RunnerPaths, control: int) -> None:
        self._paths, self._control, self._pid = paths, control, os.getpid()

    def run(self, modules: Sequence[str], hazards: ForkHazards) -> application.Prepared:
        watch = ImportWatch(self._give_up)
        if self._paths != POD_PATHS:
            linux.die_with_parent()
        linux.set_adopting(True)  # So that a daemon which a module starts is seen.
        faulthandler.enable()
        for module in modules:
            self._tell(module=module)
            try:
                if module == step_start.SITE:
                    forking.load_site()
                    prepared = self._prepare()
                else:
                    _import(module)
            except BaseException as error:
                self._end(traceback=_describe(module, error))
            if os.getpid() != self._pid:  # A fork that the module made has come back too.
                os._exit(0)
            if prepared.detector.first_loss or coroutines.never_started(prepared.code):
                self._give_up("leaves work undone")
            if hazard := watch.hazard() or hazards.find():
                self._give_up(hazard)
        linux.set_adopting(False)
        inputs = watch.close()
        interpreter.flush_output()
        with open(os.devnull, "wb", 0) as nowhere:  # The supervisor reads no more.
            for stream in (1, 2):
                os.dup2(nowhere.fileno(), stream)
        # Each attempt has a new `source`, and an import must not remember that there was none.
        sys.path_importer_cache.pop(str(self._paths.source), None)
        self._tell(inputs=vars(inputs))
        return prepared

    def _prepare(self) -> application.Prepared:
        """Do what must come before any of the application's imports."""
        last_handlers = ExitStack()
        atexit.register(last_handlers.close)
        prepared = application.Prepared(last_handlers.callback)
        interpreter.add_folders(import_path.function_folders(self._paths))
        return prepared

    def _give_up(self, why: str) -> NoReturn:
        self._end(unfit=why)

    def _end(self, **news: str) -> NoReturn:
        interpreter.flush_output()
        if os.getpid() == self._pid:
            self._tell(**news)
        os._exit(0)

    def _tell(self, **news: object) -> None:
        with open(self._control, "wb", closefd=False) as control:
            control.write(json.dumps(news).encode() + b"\n")


def _import(module: str) -> None:
    __import__(module)
    if module == step_start.SDK:
        for name in batchline.__all__:
            getattr(batchline, name)


def _describe(module: str, error: BaseException) -> str:
    shown = traceback.TracebackException.from_exception(error)
    shown.stack[:] = [frame for frame in shown.stack if OWN_CODE not in frame.filename]
    note = f"(Module {module} exited on import.)" if isinstance(error, SystemExit) else ""
    return "".join(shown.format()) + note


def _serve(control: socket.socket) -> socket.socket:
    """Fork for each of the supervisor's requests. In that fork, return the socket to read its step from."""
    plain_socket = type(control)  # A module may have replaced `socket.socket`.
    gc.collect()
    gc.freeze()  # Or a step's collections would copy all the memory. QuickExit undoes this.
    while True:
        (descriptor,) = _receive(control, 1)
        if _fork_for_the_supervisor(control.fileno()):
            control.close()
            request = plain_socket(fileno=descriptor)
            request.setblocking(True)
            return request
        posix.close(descriptor)


def _receive(source: socket.socket, count: int) -> list[int]:
    """Wait for descriptors from the supervisor. Ends the process if that has gone."""
    with suppress(OSError):
        if descriptors := socket.recv_fds(source, 1, count)[1]:
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            return descriptors
    os._exit(0)


def _fork_for_the_supervisor(control: int) -> bool:
    """Fork twice, so that the supervisor adopts the second fork, and tell it the ID. True in that fork."""
    try:
        if between := posix.fork():
            with suppress(ChildProcessError):  # A module may have had SIGCHLD ignored.
                posix.waitpid(between, 0)
            os.write(control, b"\n")
            return False
        if not (step := posix.fork()):
            return True
        os.write(control, b"%d" % step)
    except OSError:  # The supervisor gets no ID, and starts the step by itself.
        pass
    os._exit(0)
