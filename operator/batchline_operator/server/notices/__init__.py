"""Sends the namespace's notices to the channels in the Secret batchline-notify."""
