"""The cluster's part of docs/tutorial.md. The fixture has installed the chart."""

from tests.support import ROOT, tutorial


def test_each_command_shows_what_the_page_says(own_ns):
    cluster = own_ns.cluster
    names = {own_ns.name: "default", **dict.fromkeys(cluster.nodes, "node1")}
    commands = [command for command in tutorial.commands() if command.needs_cluster]
    assert {"apply", "wait", "status", "logs", "restart"} <= {command.words[1] for command in commands}
    for command in commands:
        command.check("-n", own_ns.name, env=cluster.env, cwd=ROOT, names=names)
