"""The rules of routing and results, as pure functions that the operator, local runs and the runner share."""
