"""The files around a runner: mounts in a pod, a temporary folder in a local run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


def seen_marker(stop_flag: Path) -> Path:
    """Exists once the application has read the flag."""
    return stop_flag.with_suffix(".seen")


@dataclass(frozen=True)
class RunnerPaths:
    root: Path

    @property
    def bundle(self) -> Path:
        return self.root / "runner" / "batchline.zip"

    @property
    def source_from(self) -> Path:
        return self.root / "source-from"

    @property
    def source(self) -> Path:
        """Where the runner lays out `source` and `sourceFrom` together."""
        return self.scratch / "source"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def home(self) -> Path:
        return self.scratch / "home"

    @property
    def stop_request(self) -> Path:
        """Holds the value of a Stop once one is asked for. In a pod, it mirrors an annotation."""
        return self.bundle.with_name("stop")

    @property
    def server(self) -> Path:
        """Holds the server's address on one line, and then its certificate. It mirrors an annotation."""
        return self.bundle.with_name("server")

    @property
    def token(self) -> Path:
        """Proves to the server which pod this is."""
        return self.bundle.with_name("token")

    @property
    def operator_key(self) -> Path:
        """For the server: holds the digest of the operator's key, from an annotation."""
        return self.root / "trust" / "key"

    @property
    def token_keys(self) -> Path:
        """For the server: holds the JSON Web Key Set that signs runners' tokens, from an annotation."""
        return self.operator_key.with_name("jwks")

    @property
    def stop_flag(self) -> Path:
        """Exists once the application should stop, for whatever cause."""
        return self.scratch / "stop"

    @property
    def outputs(self) -> Path:
        return self.scratch / "outputs"

    @property
    def lost_work(self) -> Path:
        """Exists once a `command`'s Python has seen work that was not done, and says which."""
        return self.scratch / "lost-work"

    @property
    def volume(self) -> Path:
        return self.root / "volume"

    @property
    def report(self) -> Path:
        return self.root / "report"

    def command(self, python: str) -> list[str]:
        # -S keeps the image's site-packages, and what their .pth files start, out of the supervisor.
        # -u is for the steps that are forked from it, and it also reaches their C code.
        return [python, "-S", "-u", str(self.bundle), str(self.root)]


POD_PATHS = RunnerPaths(Path("/batchline"))
