"""What passes between a runner and whoever starts it."""
