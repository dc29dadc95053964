"""The bundle's `__main__`. It must parse on any Python 3, so that an old one gets a clear refusal."""

import signal
import sys


def main() -> None:
    if sys.hexversion < 0x030A0000:
        sys.exit(
            "Batchline needs Python 3.10 or later, but " + sys.executable + " is " + sys.version.split()[0]
        )
    if sys.argv[1] == "supervise":
        # PID 1 loses a signal that has no handler yet, but keeps one that is blocked.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        from batchline.runner import stretch

        sys.exit(stretch.main(sys.argv[2]))
    if sys.argv[1] == "serve":
        from batchline.logserver import server

        return server.main(sys.argv[2], sys.argv[3])
    from batchline.runner import application

    return application.main(sys.argv[2], int(sys.argv[3]))


if __name__ == "__main__":
    main()
