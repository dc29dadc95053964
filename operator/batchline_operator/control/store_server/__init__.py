"""Decisions about a namespace's store server, and about what it may remove."""
