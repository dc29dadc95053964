"""Reconciles BatchPools."""
