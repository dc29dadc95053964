"""The rules: pure functions that the operator, local runs and the runner share."""
