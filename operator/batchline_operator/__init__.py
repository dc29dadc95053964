"""The Batchline operator and its command line."""
