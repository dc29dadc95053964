"""Opens the console in the user's browser."""

from __future__ import annotations

import html
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def opened_in_browser(address: str | None) -> Iterator[None]:
    """Open the address in the user's browser, through a private file that redirects to it.

    The address holds the token, and any user of the machine could read it in the browser's command line.
    """
    if address is None:
        yield
        return
    # Browsers that are packaged as snaps cannot read /tmp, or hidden folders.
    with tempfile.TemporaryDirectory(prefix="batchline-ui-", dir=Path.home()) as folder:
        page = Path(folder, "console.html")  # It is closed, since Windows would keep others from an open one.
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">', "utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
