"""Decisions about a BatchSchedule."""
