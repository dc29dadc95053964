"""All I/O with the cluster: the operator's watches, caches and reconcilers, and a user's client."""
