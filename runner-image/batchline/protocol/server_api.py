"""The ports, headers and limits that the store server and its clients share.

docs/store-server.md lists the requests.
"""

PORT = 8470
"""The port on the server's loopback, for the operator and for readers, who come by port-forward."""
KEY_HEADER = "Batchline-Key"
START_HEADER = "Batchline-Start"
SIZE_HEADER = "Batchline-Size"

RUNNER_PORT = 8471
"""The port for runners. It uses TLS, and is behind the Service."""
HOST_NAME = "batchline-joblogs"
"""The name in the server's certificate, and the audience of a runner's token. It is never looked up."""
VERSION = "v1"
"""The first part of each runner request's path. A runner can outlive the server that it started with."""
ATTEMPT_HEADER = "Batchline-Attempt"

LOG_BYTES = 1 << 18
"""The most joblog text in one request."""
