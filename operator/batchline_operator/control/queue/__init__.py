"""Decisions about a BatchQueue."""
