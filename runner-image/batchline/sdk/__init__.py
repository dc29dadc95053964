"""The implementation of the names that `batchline` exports."""
