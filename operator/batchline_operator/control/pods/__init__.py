"""Runner pods: building them, and reading what became of them."""
