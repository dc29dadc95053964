"""What the store server and its clients agree on. docs/store-server.md lists the requests."""

PORT = 8470
"""On the server's loopback, for the operator and for readers, who come by port-forward."""
KEY_HEADER = "Batchline-Key"
START_HEADER = "Batchline-Start"
SIZE_HEADER = "Batchline-Size"

RUNNER_PORT = 8471
"""With TLS, behind the Service."""
HOST_NAME = "batchline-joblogs"
"""The name in the server's certificate, and the audience of a runner's token. It is never looked up."""
VERSION = "v1"
"""Begins the path of each request of a runner. A runner can outlive the server that it started with."""
ATTEMPT_HEADER = "Batchline-Attempt"

LOG_BYTES = 1 << 18
"""The most joblog text in one request."""
