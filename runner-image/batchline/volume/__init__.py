"""What runners and the server both know of the volume: its layout, and the form of a checkpoint."""
