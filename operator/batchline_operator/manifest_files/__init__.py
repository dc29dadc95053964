"""Manifest files, read as kubectl and the API server read them."""
