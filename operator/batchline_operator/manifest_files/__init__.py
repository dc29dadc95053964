"""Reads and checks manifest files, as kubectl and the API server do."""
