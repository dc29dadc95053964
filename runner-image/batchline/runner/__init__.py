"""The supervisor that runs one attempt of a step, and the process that it starts."""
