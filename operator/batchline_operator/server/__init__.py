"""The store server: the process that mounts a namespace's volume. docs/store-server.md describes it."""
