"""A step in a pool, in `batchline run`, `validate` and `submit`."""

import io
from types import SimpleNamespace

import click
import pytest

from batchline_operator.cli import submit
from batchline_operator.cli.commands.without_a_cluster import validate_command
from batchline_operator.cli.main import batchline
from tests.support import ROOT, app, manifest, printed
from tests.support.invalid import POOLS_REFUSED, RUN, jobs, steps

EXAMPLE = ROOT / "examples/pool.yaml"
SHOW = """
    import os, batchline, helper
    def main():
        copied = "/local/copies/" in str(batchline.context().work_dir.resolve())
        print(*(os.getenv(name, "-") for name in ("A", "B", "C")), copied)
"""
CODE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"helper.py": ""}}


def pool(name="fast", **spec):
    return manifest(spec, name, "BatchPool")


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def test_the_example(batchline):
    ran = batchline("run", EXAMPLE)
    assert (ran.returncode, printed(ran.stdout)) == (0, ["The quote for north is 21.00 EUR"])
    assert "Warning" not in ran.stderr


def test_a_step_has_its_own_pools_variables_below_the_jobs_and_a_copied_folder(batchline, save):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"C": "secret"}}
    fast = pool(env=variables(A="pool", B="pool"), envFrom=[{"secretRef": {"name": "s"}}])
    job = steps({}, {"pool": ""}, {"pool": "absent"}, source=app(SHOW)["source"], env=variables(B="job"))
    defaults = {"pool": "fast", "sourceFrom": {"configMap": "code"}}
    chain = manifest(jobs({"job": job}, defaults=defaults), kind="BatchChain")
    ran = batchline("run", save(CODE, secret, fast, chain))
    assert printed(ran.stdout) == ["pool job secret True", "- job - False", "- job - True"]
    assert [line for line in ran.stderr.splitlines() if line.startswith("Warning")] == [
        "Warning: BatchPool absent is not in the file, so its variables must come from yours."
    ]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"preload": ["a b"]}, "BatchPool fast: spec.preload[0]: "),
        (
            {"env": [{"name": "KEY_", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]},
            "set KEY_ in",
        ),
    ],
)
def test_nothing_starts_if_the_pool_cannot_be_used(batchline, save, spec, cause):
    ran = batchline("run", save(pool(**spec), manifest(steps({"run": "os:getpid"}, {"pool": "fast"}))))
    assert (ran.returncode, ran.stdout) == (252, "")
    assert cause in ran.stderr


@pytest.fixture
def validate(save, tmp_path, capsys):
    """Returns the problems and the notes, each without its place."""

    def validate(*documents):
        validate_command([str(tmp_path / save(*documents))], standalone_mode=False)
        return [
            [line.split(": ", 2)[2] for line in text.splitlines() if ".yaml" in line]
            for text in capsys.readouterr()
        ]

    return validate


@pytest.mark.parametrize(("spec", "field"), POOLS_REFUSED.values(), ids=POOLS_REFUSED)
def test_validate_names_a_pools_field(validate, spec, field):
    (problem,), _ = validate(pool(**spec))
    assert problem.startswith(f"{field}: ")


def test_validate_refuses_a_pod_setting_of_a_schedules_job_that_is_in_a_pool(validate):
    schedule = manifest({"job": {**RUN, "pool": "fast", "image": "other"}}, kind="BatchSchedule")
    (problem,), _ = validate(pool(), schedule)
    assert problem.startswith("spec.job.image: does nothing in the pool fast: set it on the BatchPool")


def test_validate_notes_each_pool_that_the_file_lacks(validate):
    elsewhere = pool("far") | {"metadata": {"name": "far", "namespace": "other"}}
    job = manifest(steps({"pool": "fast"}, {"pool": "far"}, {"pool": "far"}))
    chain = manifest({"chain": jobs({}, defaults={"pool": "slow"})}, kind="BatchSchedule")
    assert validate(pool(), elsewhere, job, chain) == [
        [],
        [
            f"Note: the BatchPool {name} is not in this file, so it is not checked."
            for name in ("far", "slow")
        ],
    ]


def test_submit_starts_the_job_and_says_that_it_does_not_apply_the_pool(capsys):
    with click.Context(batchline):
        file = io.BytesIO(EXAMPLE.read_bytes())
        template, applied = submit._read_file(SimpleNamespace(namespace="default"), file)
    assert (template["spec"]["pool"], applied) == ("quotes", [])
    assert "the file's BatchPool is passed over. Apply it with kubectl." in capsys.readouterr().err
