"""Reaches each namespace's store server, keeps it running, and has it remove what is due."""
