"""The paths of a runner's files: mounts in a pod, or a temporary folder in a local run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


def seen_marker(stop_flag: Path) -> Path:
    """The file that exists once the application has read the stop flag."""
    return stop_flag.with_suffix(".seen")


@dataclass(frozen=True)
class RunnerPaths:
    root: Path

    @cached_property
    def bundle(self) -> Path:
        return self.root / "runner" / "batchline.zip"

    @cached_property
    def source_from(self) -> Path:
        return self.root / "source-from"

    @cached_property
    def source(self) -> Path:
        """The folder where the runner lays out `source` and `sourceFrom` together."""
        return self.scratch / "source"

    @cached_property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @cached_property
    def home(self) -> Path:
        return self.scratch / "home"

    @cached_property
    def stop_request(self) -> Path:
        """The file that holds a Stop's value once a stop is requested. In a pod, it mirrors an annotation."""
        return self.bundle.with_name("stop")

    @cached_property
    def server(self) -> Path:
        """The file with the server's address on one line, then its certificate. It mirrors an annotation."""
        return self.bundle.with_name("server")

    @cached_property
    def token(self) -> Path:
        """The file with the token that proves to the server which pod this is."""
        return self.bundle.with_name("token")

    @cached_property
    def operator_key(self) -> Path:
        """The server's file with the digest of the operator's key, from an annotation."""
        return self.root / "trust" / "key"

    @cached_property
    def token_keys(self) -> Path:
        """The server's file with the JSON Web Key Set that signs runners' tokens, from an annotation."""
        return self.operator_key.with_name("jwks")

    @cached_property
    def channels(self) -> Path:
        """The server's folder with the keys of the Secret batchline-notify."""
        return self.root / "channels"

    @cached_property
    def stop_flag(self) -> Path:
        """The file that exists once the application should stop, for whatever cause."""
        return self.scratch / "stop"

    @cached_property
    def sigterm_marker(self) -> Path:
        """On macOS, the file that exists while the step's function has a handler for SIGTERM."""
        return self.scratch / "handles-sigterm"

    @cached_property
    def outputs(self) -> Path:
        return self.scratch / "outputs"

    @cached_property
    def value(self) -> Path:
        """The file in which the step leaves its `job.result`."""
        return self.scratch / "result.json"

    @cached_property
    def lost_work(self) -> Path:
        """The file in which a Python that has no channel to the supervisor describes lost work."""
        return self.scratch / "lost-work"

    @cached_property
    def volume(self) -> Path:
        return self.root / "volume"

    @cached_property
    def report(self) -> Path:
        return self.root / "report"

    def command(self, python: str) -> list[str]:
        """The command line that starts a runner with this Python."""
        # -S keeps the image's site-packages, and what their .pth files start, out of the supervisor.
        # -u is for the steps that are forked from it, and it also reaches their C code.
        return [python, "-S", "-u", str(self.bundle), str(self.root)]


POD_PATHS = RunnerPaths(Path("/batchline"))
