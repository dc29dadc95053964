from tests.support.console import browser, console, page

__all__ = ["browser", "console", "page"]
