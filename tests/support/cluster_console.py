"""`batchline ui` against the real cluster, and a page that has it open."""

import signal
from contextlib import contextmanager

from tests.support.console import checked_page


@contextmanager
def served(ns):
    """Run the command, and yield its address."""
    process = ns.start_batchline("ui", "--no-browser")
    try:
        yield process.stdout.readline().strip()
    finally:
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    assert "Traceback" not in errors, errors


@contextmanager
def opened_console(browser, ns, **options):
    with served(ns) as address, checked_page(browser, **options) as page:
        page.goto(address)
        yield page
