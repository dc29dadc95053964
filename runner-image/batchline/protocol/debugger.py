"""What passes between a step's debugger and the `batchline run` that has the terminal.

A debugger connects to a Unix socket when it stops, and closes that when it continues. Each of its packets
begins with one of the marks below. The only answer is to READ: the line that was typed, after LINE.
"""

SOCKET_VARIABLE = "BATCHLINE_DEBUGGER"
"""The socket's path. It is set only if there is a terminal."""
POST_MORTEM_VARIABLE = "BATCHLINE_PDB"
"""Set if an exception is to open the debugger."""

STOP = b"S"
"""The debugger has stopped, and needs the terminal. The step's name follows."""
OUTPUT = b"O"
READ = b"R"
STEPPING = b"G"
"""The step goes on, but is expected to stop again soon."""
LINE = b"L"
