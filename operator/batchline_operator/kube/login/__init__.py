"""Finds a cluster, the way to it and a user's credentials, all by kubectl's rules."""
