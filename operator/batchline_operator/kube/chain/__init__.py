"""Reconciles BatchChains."""
