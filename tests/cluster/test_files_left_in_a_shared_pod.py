"""A step finds HOME and the working directory as the image has them, whatever the step before did there."""

from tests.support import app, printed
from tests.support.scripted_run import job, step

CODE = """
    import os, pathlib
    home = pathlib.Path.home()
    def add():
        (home / ".cache").mkdir()
        (home / ".cache/token").touch()
        pathlib.Path("draft.csv").touch()
    def edit():
        (home / ".profile").write_text("edited")
    def main():
        print((home / ".cache").exists(), os.path.exists("draft.csv"), end=" ")
        print((home / ".profile").read_text() == "edited")
"""
IN_A_WRITABLE_FOLDER = {"spec": {"containers": [{"name": "runner", "workingDir": "/home/batchline"}]}}


def spec_of(first, template):
    steps = job(step("a", run=f"app:{first}"), "b")
    return steps | {"source": app(CODE)["source"], "podTemplate": template}


def test_added_files_are_removed_and_the_pod_goes_on(ns):
    status = ns.run("added", spec_of("add", IN_A_WRITABLE_FOLDER))
    assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["False False False"])
    assert len(ns.pods("added")) == 1


def test_after_a_file_of_the_image_was_changed_the_next_step_gets_a_new_pod(ns):
    status = ns.run("edited", spec_of("edit", {}))
    assert (status["phase"], printed(ns.joblog(status))) == ("Completed", ["False False False"])
    assert len(ns.pods("edited")) == 2
