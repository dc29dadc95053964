"""The volume: its layout and its records."""
