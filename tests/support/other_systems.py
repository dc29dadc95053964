"""Takes from a Python on Linux what macOS or Windows lacks, as their manuals and sources describe it.

As a program, its arguments are `macos` or `windows`, and then what Python would be given: a zip, a script, or
-m and a module. It imports only the standard library, since it also starts runners.
"""

import builtins
import errno
import os
import runpy
import socket
import subprocess
import sys
import types
from contextlib import suppress

HERE = __file__  # A zip's `__main__` takes over this module's variables.
NOT_ON_MACOS = {
    "os": "waitid posix_fadvise fdatasync pidfd_open pipe2 sched_getaffinity memfd_create O_PATH O_TMPFILE",
    "socket": "MSG_NOSIGNAL SO_PEERCRED",
    "select": "epoll poll",
}
NOT_ON_WINDOWS = {
    "os": NOT_ON_MACOS["os"]
    + " fork register_at_fork setsid getsid killpg getpgrp wait4 getuid geteuid getgid chown fchmod"
    " uname pread pwrite statvfs ttyname O_NOFOLLOW O_DIRECTORY O_NONBLOCK O_NOCTTY O_CLOEXEC",
    "signal": "SIGKILL SIGHUP SIGCHLD SIGPIPE SIGALRM pthread_sigmask",
    "socket": NOT_ON_MACOS["socket"] + " AF_UNIX",
    "select": NOT_ON_MACOS["select"],
}
MODULES_NOT_ON_WINDOWS = {"fcntl", "termios", "pwd", "grp", "resource", "pty", "tty"}
LINUX_FUNCTIONS = {"prctl", "inotify_init1", "syncfs"}
SOCKET_PATH_BYTES, DATAGRAM_BYTES = 103, 2048
O_BINARY = os.O_NOCTTY  # Any flag will do that changes nothing for a file.


def become_macos():
    _hide(NOT_ON_MACOS)
    socketpair, popen = socket.socketpair, subprocess.Popen.__init__

    def small_socketpair(*arguments, **options):
        pair = socketpair(*arguments, **options)
        for each in pair:
            each.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, DATAGRAM_BYTES)
        return pair

    def start_runners_likewise(self, args, *arguments, **options):
        if isinstance(args, list) and args[1:3] == ["-S", "-u"]:
            args = [*args[:3], HERE, "macos", *args[3:]]
        popen(self, args, *arguments, **options)

    socket.socketpair, subprocess.Popen.__init__ = small_socketpair, start_runners_likewise
    sys.addaudithook(_refuse_as_macos)


def _refuse_as_macos(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and _is_in_proc_or_sys(arguments[0]):
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", arguments[0])
    if event == "ctypes.dlsym" and arguments[1] in LINUX_FUNCTIONS:
        raise AttributeError(arguments[1])
    if event == "socket.__new__" and arguments[2] == socket.SOCK_SEQPACKET:
        raise OSError(errno.EPROTONOSUPPORT, "Protocol not supported")
    if event == "socket.bind" and isinstance(arguments[1], str) and len(arguments[1]) > SOCKET_PATH_BYTES:
        raise OSError("AF_UNIX path too long")
    if event == "os.fork" and sys._getframe(1).f_globals["__name__"].startswith("batchline.runner"):
        raise OSError("Apple's libraries may crash in a fork")


def become_windows():
    _hide(NOT_ON_WINDOWS)
    plain_import, plain_open, os.O_BINARY = builtins.__import__, os.open, O_BINARY

    def import_(name, *arguments, **options):
        if name in MODULES_NOT_ON_WINDOWS and _is_called_by_batchline():
            raise ModuleNotFoundError(f"No module named {name!r}")
        return plain_import(name, *arguments, **options)

    def open_(path, flags, *arguments, **options):
        if _is_called_by_batchline() and path != os.devnull:
            assert flags & O_BINARY, f"{path} would be opened as text"
            if options.get("dir_fd") or os.path.isdir(path):
                raise PermissionError(errno.EACCES, "Permission denied", path)
        return plain_open(path, flags, *arguments, **options)

    builtins.__import__, os.open = import_, open_
    from batchline import system

    system.IS_WINDOWS = True
    sys.addaudithook(_refuse_as_windows)


def _refuse_as_windows(event, arguments):
    if event == "os.fork":
        raise OSError(errno.ENOSYS, "There is no fork")
    if event in ("os.remove", "os.rename", "shutil.rmtree") and arguments[-1] in (None, -1):
        for name in arguments[: 2 if event == "os.rename" else 1]:
            path = os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
            if any(f"{each}/".startswith(f"{path}/") for each in _paths_in_use()):
                raise PermissionError(errno.EACCES, "It is being used by another process", name)


def _paths_in_use():
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            yield os.readlink(f"/proc/self/fd/{descriptor}")
    with suppress(OSError):
        yield os.getcwd()


def _is_in_proc_or_sys(path):
    return not isinstance(path, int | None) and f"{os.fsdecode(path)}/".startswith(("/proc/", "/sys/"))


def _is_called_by_batchline():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("batchline")


def _hide(names_by_module):
    """Hide /proc, and hide the names from Batchline's code. Libraries still need those on Linux."""

    def hidden(name):
        def get(module):
            if name not in vars(module) or _is_called_by_batchline():
                raise AttributeError(name)
            return vars(module)[name]

        return property(get, lambda module, value: vars(module).update({name: value}))

    exists = os.path.exists
    os.path.exists = lambda path: not _is_in_proc_or_sys(path) and exists(path)
    for module, names in names_by_module.items():
        properties = {name: hidden(name) for name in names.split()}
        __import__(module).__class__ = type("Module", (types.ModuleType,), properties)


if __name__ == "__main__":
    del sys.path[0]
    {"macos": become_macos, "windows": become_windows}[sys.argv[1]]()
    if sys.argv[2] == "-m":
        del sys.argv[:3]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        del sys.argv[:2]
        if sys.argv[0].endswith(".zip"):
            sys.path.insert(0, sys.argv[0])
            runpy._run_module_as_main("__main__", alter_argv=False)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
