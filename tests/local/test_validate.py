from pathlib import Path

import pytest

from tests.support import ROOT, manifest, payroll
from tests.support.invalid import jobs, route, steps


def test_the_examples_are_valid_and_other_files_are_passed_over(batchline):
    checked = batchline("validate", ROOT / "examples", ROOT / "charts/batchline/values.yaml", ROOT / "crds")
    assert checked.returncode == 0
    assert checked.stdout == ""
    assert checked.stderr.endswith("Resources checked: 15. Problems: 0.\n")
    assert "Note:" not in checked.stderr


def test_a_file_from_windows(batchline):
    Path("saved.yaml").write_text(payroll.FILE.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert batchline("validate", "saved.yaml").stderr == "Resources checked: 1. Problems: 0.\n"


TEMPLATE = {"podTemplate": {"spec": {"containers": [{"name": "runner", "workingdir": "/"}]}}}


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        (
            manifest(steps({"timeoutSecond": 1})),
            "spec.steps[0].timeoutSecond: unknown field; did you mean timeoutSeconds?",
        ),
        (
            manifest(steps(route(when="A", next="pya"), {"name": "pay"})),
            "spec.steps[0].transitions[0].next: there is no step pya; did you mean pay?",
        ),
        (
            manifest(jobs({"job": steps(TEMPLATE)}), kind="BatchChain"),
            "spec.jobs[0].job.steps[0].podTemplate.spec.containers[0].workingdir: "
            "unknown field; did you mean workingDir?",
        ),
        (
            manifest({**jobs({"job": {"run": "a"}}), "defaults": TEMPLATE}, kind="BatchChain"),
            "spec.defaults.podTemplate.spec.containers[0].workingdir: "
            "unknown field; did you mean workingDir?",
        ),
        (manifest({"run": "a"}, kind="Batchjob"), "kind: Batchline has no Batchjob; did you mean BatchJob?"),
        (
            {**manifest({"run": "a"}), "apiVersion": "batch/v1"},
            "apiVersion: must be 'batchline.dev/v1alpha1'",
        ),
        (
            {**manifest({"run": "a"}), "metadata": {"name": "job", "lables": {}}},
            "metadata.lables: unknown field; did you mean labels?",
        ),
    ],
)
def test_it_names_the_file_and_field_and_suggests_the_near_miss(batchline, save, document, problem):
    checked = batchline("validate", save({"apiVersion": "v1", "kind": "Secret"}, document))
    assert (checked.returncode, checked.stdout) == (1, f"job.yaml: {document['kind']} job: {problem}\n")


def test_one_broken_file_does_not_hide_the_next(batchline, save):
    Path("broken.yaml").write_text("kind: [")
    checked = batchline("validate", "broken.yaml", save(manifest({})))
    assert [line.split(":")[0] for line in checked.stdout.splitlines()] == ["broken.yaml", "job.yaml"]
