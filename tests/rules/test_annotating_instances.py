"""The annotation of a run's instance keeps that instance's records, so replacing it must start a cleanup."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from unittest.mock import AsyncMock, MagicMock

import pytest

from batchline_operator.api.annotation_keys import INSTANCE
from batchline_operator.kube import saved_runs
from batchline_operator.kube.cache import key_of
from tests.support.decisions import begun


@pytest.mark.parametrize(("before", "cleaned"), [({}, []), ({INSTANCE: "job-00000000"}, ["default"])])
def test_an_earlier_instance_is_cleaned_up_once_the_annotation_names_the_new(before, cleaned, monkeypatch):
    monkeypatch.setattr(saved_runs, "ANNOTATE_AFTER", timedelta())
    job, client, namespaces = replace(begun(), annotations=before), AsyncMock(), []
    annotator = saved_runs.InstanceAnnotator(client, MagicMock(), namespaces.append)
    assert asyncio.run(annotator.after_pass(key_of(job), job)) is None
    assert (client.annotate.call_args.args[2], namespaces) == ({INSTANCE: job.instance}, cleaned)
