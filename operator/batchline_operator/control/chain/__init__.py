"""Decisions about a BatchChain."""
