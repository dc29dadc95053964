"""Reconciles BatchQueues."""
