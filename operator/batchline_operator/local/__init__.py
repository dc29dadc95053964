"""Runs a job on this machine, with the rules and the runner that the cluster uses."""
