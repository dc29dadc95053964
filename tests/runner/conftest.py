import pytest

from batchline.protocol.stop import Stop
from tests.support import ROOT
from tests.support.runners import PYTHON_VERSIONS, Runner
from tests.support.store_server import StoreServer


@pytest.fixture(params=PYTHON_VERSIONS)
def python(request):
    path = ROOT / ".tools" / f"python{request.param}"
    assert path.exists(), f"run `make test`, or `make {path.relative_to(ROOT)}`"
    return path.resolve()


@pytest.fixture
def start(python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runners = []

    def start(spec, **options):
        runners.append(Runner(spec, python, tmp_path, **options))
        return runners[-1]

    yield start
    for runner in runners:
        runner.stop(Stop.FORCE).wait()


@pytest.fixture
def run(start):
    return lambda spec, **options: start(spec, **options).wait()


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with StoreServer(tmp_path_factory.mktemp("server")) as server:
        yield server
