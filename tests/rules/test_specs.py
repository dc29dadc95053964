import pytest

from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.validation import InvalidError, parse
from tests.support.invalid import (
    BAD_GRAPHS,
    CHAINS_REFUSED_AT_APPLY,
    CHAINS_REFUSED_BY_THE_OPERATOR,
    REFUSED_AT_APPLY,
    REFUSED_BY_THE_OPERATOR,
)

INVALID = REFUSED_AT_APPLY | REFUSED_BY_THE_OPERATOR | BAD_GRAPHS


@pytest.mark.parametrize(("spec", "field"), INVALID.values(), ids=INVALID)
def test_a_refusal_names_the_field(spec, field):
    with pytest.raises(InvalidError) as raised:
        parse(JobSpec, spec, "spec")
    (problem,) = raised.value.problems
    # Where the API server names only the list or the item, the models can be more exact.
    assert problem.startswith((f"{field}: ", f"{field}[", f"{field}.") if field != "spec" else "spec: ")


CHAINS = CHAINS_REFUSED_AT_APPLY | CHAINS_REFUSED_BY_THE_OPERATOR


@pytest.mark.parametrize(("spec", "field"), CHAINS.values(), ids=CHAINS)
def test_a_refusal_of_a_chain_names_the_field(spec, field):
    with pytest.raises(InvalidError) as raised:
        parse(ChainSpec, spec, "spec")
    assert [problem.split(": ")[0] for problem in raised.value.problems] == [field]


def test_the_limit_on_steps_counts_every_list():
    spec = {"steps": [{"name": f"s{n}", "run": "app"} for n in range(250)]}
    parse(JobSpec, spec, "spec")
    with pytest.raises(InvalidError, match="251 steps in all"):
        parse(JobSpec, {**spec, "finally": [{"name": "z", "run": "app"}]}, "spec")


def test_a_spec_too_large_for_a_config_map_is_refused():
    parse(JobSpec, {"run": "app", "source": {"app.py": "#" * 899_000}}, "spec")
    with pytest.raises(InvalidError, match="limit of 900,000"):
        parse(JobSpec, {"run": "app", "source": {"app.py": "#" * 900_000}}, "spec")
