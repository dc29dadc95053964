"""What a unit test of an application uses: stand-ins for a step, and crashes."""
