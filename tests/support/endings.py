"""The table of endings, which the runner's tests and the cluster's both go through."""

from tests.support import app


def body(statement, **spec):
    return app(f"import batchline, enum, os, signal, sys, time\ndef main():\n    {statement}\n", **spec)


def crash(reason):
    return ("Failed", reason, 1, "FAILED")


DONE = ("Completed", None, 0, "COMPLETED")

# name: (spec, outcome, part of the message)
ENDINGS = {
    "none": (body("return None"), DONE, ""),
    "string": (body("return 'EMPTY'"), ("Completed", None, 0, "EMPTY"), ""),
    "zero": (body("return 0"), ("Completed", None, 0, "0"), ""),
    "success-code": (body("return 4", successCodes=[0, 4]), ("Completed", None, 4, "4"), ""),
    "other-code": (body("return 8", successCodes=[0, 4]), ("Failed", "EndCode", 8, "8"), "successCodes"),
    "exit-256": (body("sys.exit(256)"), ("Failed", "EndCode", 256, "256"), "256"),
    "raises": (body("raise ValueError('no such month')"), crash("Exception"), "ValueError: no such month"),
    "exit-text": (body("sys.exit('no input')"), crash("Exception"), "no input"),
    "no-module": ({"run": "absent.load"}, crash("EntryPointNotFound"), "absent.load"),
    "no-function": (body("pass", run="app:absent"), crash("EntryPointNotFound"), "no function absent"),
    "signature": (app("def main(a, b): pass"), crash("EntryPointNotFound"), "(a, b)"),
    "no-dependency": (app("import absent_library"), crash("ImportFailed"), "absent_library"),
    "signal": (body("os.kill(os.getpid(), signal.SIGKILL)"), crash("Signal"), "SIGKILL"),
    "timeout": (body("time.sleep(600)", timeoutSeconds=1), crash("Timeout"), "timeoutSeconds (1)"),
    "command-0": ({"command": ["true"]}, ("Completed", None, 0, "0"), ""),
    "command-3": ({"command": ["sh", "-c", "exit 3"]}, ("Failed", "EndCode", 3, "3"), "3"),
    "no-command": ({"command": ["absent-program"]}, crash("EntryPointNotFound"), "absent-program"),
    "huge-message": (body("raise KeyError('é\\x01' * 2_500_000)"), crash("Exception"), "KeyError: 'é"),
}

# The same code decides these, so the runner's tests suffice.
FINER_ENDINGS = {
    "negative": (body("return -1"), ("Failed", "EndCode", -1, "-1"), ""),
    "zero-is-no-success": (body("return 0", successCodes=[4]), ("Failed", "EndCode", 0, "0"), ""),
    "bare-exit": (body("sys.exit()"), DONE, ""),
    "exit-true": (body("sys.exit(True)"), ("Failed", "EndCode", 1, "1"), ""),
    "exit-empty-text": (body("sys.exit('')"), crash("Exception"), "SystemExit"),
    "hard-exit": (body("os._exit(7)"), ("Failed", "EndCode", 7, "7"), ""),
    "false": (body("return False"), crash("Exception"), "returned a bool"),
    "dict": (body("return {'ok': False}"), crash("Exception"), "returned a dict"),
    "generator": (body("yield"), crash("Exception"), "returned a generator"),
    "giant-code": (body("return 2**64"), crash("Exception"), "64 bits"),
    "long-status": (body("return 'x' * 201"), crash("Exception"), "200 bytes"),
    "int-enum": (body("return enum.IntEnum('C', {'BAD': 8}).BAD"), ("Failed", "EndCode", 8, "8"), ""),
    "str-enum": (body("return enum.Enum('S', {'A': 'OK'}, type=str).A"), ("Completed", None, 0, "OK"), ""),
    "surrogate": (body("raise OSError('bad \\udcff name')"), crash("Exception"), "bad \\udcff name"),
    "interrupt": (body("raise KeyboardInterrupt"), crash("Exception"), "KeyboardInterrupt"),
    "segfault": (body("os.kill(os.getpid(), signal.SIGSEGV)"), crash("Signal"), "SIGSEGV"),
    "async": (app("async def main(args): return args[0]", args=["A"]), ("Completed", None, 0, "A"), ""),
    "not-callable": (app("main = 3"), crash("EntryPointNotFound"), "not a callable"),
    "file-name": (body("pass", run="app.py"), crash("EntryPointNotFound"), "Leave `.py` out"),
    "syntax": (app("def main(:"), crash("ImportFailed"), "SyntaxError"),
    "exit-on-import": (app("raise SystemExit(0)"), crash("ImportFailed"), "`command`"),
    "import-in-main": (body("import absent_library"), crash("Exception"), "absent_library"),
    "command-signal": ({"command": ["sh", "-c", "kill -TERM $$"]}, crash("Signal"), "SIGTERM"),
    "not-executable": ({"command": ["/etc/passwd"]}, crash("EntryPointNotFound"), "Permission denied"),
    "crash-at-exit": (body("import atexit; atexit.register(os.abort)"), crash("Signal"), "SIGABRT"),
    "exit-0-on-timeout": (
        body("signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)); time.sleep(600)", timeoutSeconds=1),
        crash("Timeout"),
        "",
    ),
    "status-wins": (
        body("batchline.context().exit_status = 'A'; return 'B'"),
        ("Completed", None, 0, "A"),
        "",
    ),
    "status-and-code": (
        body("batchline.context().exit_status = 'A'; return 8"),
        ("Failed", "EndCode", 8, "A"),
        "",
    ),
    "crash-wins": (body("batchline.context().exit_status = 'A'; 1 / 0"), crash("Exception"), "ZeroDivision"),
    "status-type": (body("batchline.context().exit_status = 4"), crash("Exception"), "is a string"),
    "end-code-set": (body("batchline.context().end_code = 8"), crash("Exception"), "AttributeError"),
    "hidden-module": (
        {"run": "tokenize", "source": {"tokenize.py": ""}},
        crash("EntryPointNotFound"),
        "Rename",
    ),
    "stopped-unasked": (body("raise batchline.Stopped"), crash("Exception"), "no stop was requested"),
    "output-type": (body("batchline.context().outputs['a'] = [1]"), crash("Exception"), "must be a string"),
    "outputs-too-large": (
        body("batchline.context().outputs['a'] = 'x' * 1024"),
        crash("Exception"),
        "1024 bytes",
    ),
    "outputs-file": (
        {"command": ["sh", "-c", "echo a >$BATCHLINE_OUTPUTS"]},
        crash("Exception"),
        "NAME=VALUE",
    ),
    "fullest-report": (
        body(
            "job = batchline.context(); job.exit_status = 'x' * 200; batchline.process([1], None, print); "
            "job.outputs.update({f'k{n:02}': 'v' * 29 for n in range(32)}); return 2**62",
            successCodes=list(range(10**9, 10**9 + 256)),
        ),
        ("Failed", "EndCode", 2**62, "x" * 200),
        "End code",
    ),
    "status-typo": (body("batchline.context().exitStatus = 'A'"), crash("Exception"), "exitStatus"),
}
