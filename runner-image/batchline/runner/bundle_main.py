"""The zip's `__main__`. This file must parse on any Python 3, so that an old one gets a clear refusal."""

import gc
import os
import signal
import sys


def main() -> None:
    if sys.hexversion < 0x030A0000:
        sys.exit(
            "Batchline needs Python 3.10 or later, but " + sys.executable + " is " + sys.version.split()[0]
        )
    # PID 1 loses a signal that has no handler yet, but keeps one that is blocked.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    gc.disable()  # Imports leave no garbage worth looking for.
    from batchline.runner import forking, main_loop

    gc.enable()
    if len(sys.argv) > 2:  # A supervisor has started this Python.
        return main_loop.help_the_supervisor(*sys.argv[1:])
    try:
        os._exit(main_loop.main(sys.argv[1]))  # Nothing of the supervisor's is buffered.
    except forking.Forked as forked:
        child = forked.with_traceback(None)
    return child.become_the_step()  # Outside the handler, or each of its tracebacks would mention this one.


if __name__ == "__main__":
    main()
