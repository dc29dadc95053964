"""`python -m batchline_operator.cli`, for where pip's scripts are not on the PATH, as is usual on Windows."""

from batchline_operator.cli.main import main

main()
