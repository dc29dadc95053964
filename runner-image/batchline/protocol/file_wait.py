"""What the program of a `wait: {file: PATTERN}` step tells the operator of one look."""

PROGRAM = "batchline.runner.file_check"
LOOKED = "LOOKED"
"""The exit status of every look."""

# The names of its outputs: the file and its version, or else why the folder cannot be read.
PATH, VERSION, NOTE = "path", "version", "note"
