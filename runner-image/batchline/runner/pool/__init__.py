"""What only a pool's runner does: to preload, and to clean up between jobs. docs/pools.md has the rules."""
