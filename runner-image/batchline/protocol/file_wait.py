"""What passes between the operator and the program of a `wait: {file: PATTERN}` step.

The program's arguments are the pattern, stableSeconds, and the version that the look before it saw, if any.
"""

PROGRAM = "batchline.runner.file_check"
NOT_YET = "NOT_YET"
"""The exit status of a look that does not end the wait."""

PATH = "path"
"""The output of the look that ends the wait."""
VERSION, NOTE = "version", "note"
"""The outputs of any other: a hash of the file's path, size and times if it found one, and what it saw."""
