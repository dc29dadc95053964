"""Reconciles BatchSchedules."""
