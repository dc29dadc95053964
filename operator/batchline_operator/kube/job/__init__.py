"""Reconciles BatchJobs."""
