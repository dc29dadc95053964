"""The audit trail: who asked for what, and how each execution ended."""
