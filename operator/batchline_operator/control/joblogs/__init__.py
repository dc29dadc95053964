"""Decisions about a namespace's joblog server, and about what it may remove."""
