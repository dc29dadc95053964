"""Pure decisions, and the manifests that carry them out."""
