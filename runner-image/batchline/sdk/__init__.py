"""The parts behind the names that `batchline` exports."""
