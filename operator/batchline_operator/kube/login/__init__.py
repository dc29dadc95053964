"""Logs in to a cluster as a user, with the credentials that kubectl would use."""
