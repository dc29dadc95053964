"""The real console in a real browser, over a stand-in cluster and a real store server.

def test_it(console, page):
    run = console.cluster.show(ScriptedRun(job("a", "b"), b=9).run_to_end())
    console.open(page, run)
    expect(page.get_by_role("heading", name="job")).to_be_visible()
"""

import asyncio
import json
import subprocess
import sys
import threading
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlencode

import pytest
from aiohttp import web
from playwright.sync_api import expect, sync_playwright

from batchline_operator.console.web_app import serve_console
from batchline_operator.local.state import StateFile
from batchline_operator.remote import slow_reads
from batchline_operator.remote.session import connect
from tests.support import ROOT, until
from tests.support.sessions import session_with
from tests.support.stand_in_cluster import StandInCluster
from tests.support.store_server import StoreServer, reserve_port

PATIENCE_SECONDS = 180


class Console:
    """A console and its stand-in cluster, served by a thread of the test's own process."""

    def __init__(self, folder, stack):
        self.folder, self._stack, self.kubeconfig = folder, stack, folder / "kubeconfig"
        self._loop, self._launch, self.address = asyncio.new_event_loop(), AsyncExitStack(), None
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._port = stack.enter_context(reserve_port()).getsockname()[1]
        self.cluster = StandInCluster(self._on_loop)
        self._api_server = self._await(self._serve_cluster())

    @cached_property
    def store(self):
        """The store server of the namespace `default`."""
        return self._stack.enter_context(StoreServer(self.folder))

    def start(self, namespace="default", context="test"):
        """Launch the console, on the same port if it ran before. With no namespace, it shows all."""
        self.stop()
        self.address = self._await(self._serve_console(self.store, namespace, context, self._port))
        return self

    def stop(self):
        self._await(self._launch.aclose())

    def run(self, manifest, *arguments):
        """Run a manifest, or a file, with `batchline run` on the store's volume, and show what it left."""
        if not isinstance(file := manifest, Path):
            (file := self.folder / "run.yaml").write_text(json.dumps(manifest))
        command = [Path(sys.executable).with_name("batchline"), "run", file, "--volume", self.store.volume]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, cwd=self.folder)
        states = StateFile.all_on(self.store.volume)
        assert states, done.stderr
        return self.cluster.show(max(states, key=StateFile.version).load())

    def open(self, page, target="", view="", **query):
        """Open the list, a run's page or its `view` "log", or a path such as "schedules/default/nightly"."""
        if not self.address:
            self.start()
        if not isinstance(target, str):
            query = {"instance": target.instance, **query}
            target = "/".join(filter(None, ["runs", target.kind.name, target.namespace, target.name, view]))
        root, token = self.address.split("#token=")
        if not page.url.startswith(root):  # Signed in as by an earlier visit, which spares drawing the list.
            page.goto(f"{root}icon.svg")
        page.evaluate("token => localStorage.setItem('token', token)", token)
        page.goto(f"{root}#/{target}{'?' if query else ''}{urlencode(query)}")

    def close(self):
        self.stop()
        self._await(self._api_server.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE_SECONDS)

    def _on_loop(self, function, *arguments):
        async def call():
            return function(*arguments)

        return function(*arguments) if threading.current_thread() is self._thread else self._await(call())

    async def _serve_cluster(self):
        server = web.Server(self.cluster.handle, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        contexts = [{"name": name, "context": {"cluster": "it", "user": "it"}} for name in ("test", "other")]
        config = {
            "current-context": "test",
            "contexts": contexts,
            "clusters": [{"name": "it", "cluster": {"server": f"http://127.0.0.1:{runner.addresses[0][1]}"}}],
            "users": [{"name": "it", "user": {"token": "secret"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        return runner

    async def _serve_console(self, store, namespace, context, port):
        enter = self._launch.enter_async_context
        session = await enter(connect(str(self.kubeconfig), context, namespace, print))
        direct = await enter(session_with(store))
        address, _ = await enter(serve_console(replace(session, servers=direct.servers), namespace, port))
        return address


@contextmanager
def serving_console(folder):
    """A Console, for a fixture of any scope."""
    with ExitStack() as stack:
        # On a starved machine, "yet to answer" would come and go in any test.
        stack.enter_context(patch.object(slow_reads, "PATIENCE_SECONDS", PATIENCE_SECONDS))
        console = Console(folder, stack)
        try:
            yield console
        finally:
            console.close()


@contextmanager
def toast_of(page, text):
    """Wait for the block to bring up a toast with this text. It cannot be missed, however soon it goes."""
    page.evaluate(
        """text => {
            const toast = document.querySelector(".toast");
            window.sawToast = false;
            new MutationObserver(() => (window.sawToast ||= toast.textContent.includes(text)))
                .observe(toast, { childList: true, characterData: true, subtree: true });
        }""",
        text,
    )
    yield
    until(lambda: page.evaluate("window.sawToast"), f"a toast with {text!r}")


@contextmanager
def checked_page(browser, **options):
    """A page that fails on any script error or alert, and on any request that leaves loopback."""
    with browser.new_context(**options) as context:
        trouble = []
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        context.on("weberror", lambda event: trouble.append(event.error))
        context.on("dialog", lambda dialog: trouble.append(dialog.message) or dialog.dismiss())
        context.on(
            "request", lambda sent: sent.url.startswith("http://127.0.0.1:") or trouble.append(sent.url)
        )
        yield context.new_page()
        assert trouble == []


@contextmanager
def chromium(seconds=PATIENCE_SECONDS):
    """The browser. From now on, `expect` waits for so many seconds."""
    if not (ROOT / ".tools/chromium").exists():
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=seconds * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=(ROOT / ".tools/chromium").resolve())


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with checked_page(browser) as page:
        yield page


@pytest.fixture
def console(tmp_path):
    with serving_console(tmp_path) as console:
        yield console
