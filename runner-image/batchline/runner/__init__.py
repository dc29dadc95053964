"""The runner: PID 1 of a job's pod. Start with `main_loop.py`, then `attempt.py` and `supervisor.py`."""
