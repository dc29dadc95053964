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
    with tempfile.NamedTemporaryFile("w", prefix="batchline-ui-", suffix=".html", dir=Path.home()) as page:
        page.write(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">')
        page.flush()
        threading.Thread(target=webbrowser.open, args=[Path(page.name).as_uri()], daemon=True).start()
        yield
