"""Decisions about BatchPools, and the record of which jobs use their runners."""
