"""Lateness and notices: what is reported of a run or a schedule, and to which channels."""
