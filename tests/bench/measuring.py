"""Times work beside its baseline, turn and turn about, so that both meet the same machine."""

import statistics
import time
from dataclasses import dataclass


@dataclass
class Line:
    work: str
    figure: str
    baseline: str
    verdict: str
    target: str
    met: bool

    def __str__(self):
        cells = [
            self.work,
            self.figure,
            self.baseline,
            self.verdict,
            self.target,
            "yes" if self.met else "NO",
        ]
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Batchline | Baseline | Ratio | Target | Met |\n" + "| --- " * 6 + "|"


def timed(work):
    def measure():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return measure


def medians(rounds, *measures):
    return [
        statistics.median(each)
        for each in zip(*([m() for m in measures] for _ in range(rounds)), strict=True)
    ]


def show(seconds):
    return (
        f"{seconds * 1000:.0f} ms"
        if seconds < 1
        else f"{seconds:.2f} s"
        if seconds < 10
        else f"{seconds:.1f} s"
    )


def faster(work, ours, theirs, target):
    wanted = "no slower" if target == 1 else f"{target} times faster"
    ratio = f"{theirs / ours:.2f} times faster" if ours <= theirs else f"{ours / theirs:.2f} times slower"
    return Line(work, show(ours), show(theirs), ratio, wanted, theirs / ours >= target)


def within(work, ours, theirs, target):
    return Line(
        work,
        show(ours),
        show(theirs),
        f"{ours / theirs:.2f} times",
        f"within {target}",
        ours / theirs <= target,
    )
