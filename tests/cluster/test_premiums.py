"""The cluster's part of examples/premiums. It runs in a pool, which is quicker than pods."""

from tests.support import premiums


def test_each_command_shows_what_the_readme_says(ns, tmp_path):
    premiums.copy_to(tmp_path)
    ns.start_pool("premiums")
    manifest = tmp_path / "premiums.yaml"
    manifest.write_text(manifest.read_text().replace("\nspec:\n", "\nspec:\n  pool: premiums\n"))
    for command in premiums.commands("On a cluster"):
        command.check("-n", ns.name, env=ns.cluster.env, cwd=tmp_path)
