"""The chunk loop, and the readers and writers that come with it."""
