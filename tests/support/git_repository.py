"""A Git repository of manifests, for GitOps tools to read."""

import subprocess

import yaml


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True)
        self._git("init", "--initial-branch=main")

    def commit(self, *documents):
        """Commit the folder, with these as the whole of batch/resources.yaml. Returns the commit's ID."""
        if documents:
            (self.folder / "batch").mkdir(exist_ok=True)
            (self.folder / "batch/resources.yaml").write_text(yaml.safe_dump_all(documents))
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message=Change")
        return self._git("rev-parse", "HEAD").strip()

    def _git(self, *words):
        settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]
        return subprocess.check_output(["git", *settings, *words], cwd=self.folder, text=True)
