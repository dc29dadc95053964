"""The `batchline` command."""
