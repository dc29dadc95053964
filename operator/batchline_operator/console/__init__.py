"""The web console, which `batchline ui` serves."""
