"""All cluster I/O."""
