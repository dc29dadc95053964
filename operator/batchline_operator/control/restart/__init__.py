"""Restarts of jobs and chains: when one is refused, and what the next execution keeps."""
