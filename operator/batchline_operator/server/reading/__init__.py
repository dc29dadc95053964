"""Reads a namespace's joblogs for those who may reach the store server by port-forward."""

VERSION_HEADER = "Batchline-Version"
"""Holds a print file's version, which changes with the file. A resumed download sends it back."""
