from pathlib import Path

import pytest

from tests.support.laptops import EACH_SYSTEM, call, python_on


@pytest.mark.parametrize("system", EACH_SYSTEM)
def test_an_applications_unit_tests_pass(system, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    tests = Path(__file__).with_name("unit_tests_of_an_application.py")
    options = ["--noconftest", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    done = call(*python_on(system), "-m", "pytest", *options, tests)
    assert done.returncode == 0, done.stdout + done.stderr
