"""The part of docs/tutorial.md that needs no cluster."""

from tests.support import ROOT, tutorial


def test_each_local_command_shows_what_the_page_says(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = [command for command in tutorial.commands() if not command.needs_cluster]
    assert len(commands) == 3
    for command in commands:
        command.check(cwd=tmp_path)


def test_the_page_shows_the_manifest_that_it_applies():
    _comment, manifest = (ROOT / "examples/tutorial.yaml").read_text().split("\n", 1)
    assert f"```yaml\n{manifest}```" in tutorial.PAGE.read_text()
