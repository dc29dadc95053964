"""What the joblog server and its clients agree on."""

PORT = 8470
KEY_HEADER = "Batchline-Key"
START_HEADER = "Batchline-Start"
SIZE_HEADER = "Batchline-Size"
