"""The data that passes between a runner, the store server and the operator."""
