"""Decisions about a BatchJob."""
