"""The Batchline operator and its command line.

Its wheel has the package `batchline` in the folder sdk-copy, and so shares no file with batchline-sdk.
A .pth file lets applications import that copy if batchline-sdk is not installed.
"""

import os
import sys

_SDK_COPY = os.path.join(os.path.dirname(__file__), "sdk-copy")
if os.path.isdir(_SDK_COPY):  # A checkout has none.
    sys.path.insert(0, _SDK_COPY)  # Ahead of batchline-sdk, which may be of another version.
