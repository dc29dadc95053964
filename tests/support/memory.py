"""Steps that exceed their memory, on a cluster."""

from batchline_operator.control.pods.termination import OUT_OF_MEMORY

HOG = "import itertools; hoard = [b'x' * 2**20 for _ in itertools.count()]"


def run_until_the_runner_is_spared(ns, name, spec):
    """The status of a job whose child is killed for memory, from a run in which the kernel killed no more.

    On a busy node the child can be slow to give its memory back, and the kernel then kills the next largest
    process, which is the runner. Only then does the operator write the message.
    """
    for number in range(4):
        status = ns.run(f"{name}-{number}", spec)
        if OUT_OF_MEMORY not in status.get("message", ""):
            break
    return status
