"""The store server, from outside: reaching it, keeping it up, and giving it its chores."""
