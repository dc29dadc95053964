"""`batchline.assert_resumable`: crashes a step at each commit, and compares its resume with a whole run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from batchline.sdk import calling
from batchline.sdk.current import install
from batchline.sdk.testing import folders, forked_attempt, unforked_attempt
from batchline.sdk.testing.application import Application
from batchline.sdk.testing.crashing_store import CrashingStore, CrashPoint
from batchline.sdk.testing.endings import Ending
from batchline.sdk.testing.outcomes import Outcome, are_equal, differences, read_files
from batchline.sdk.testing.stand_ins import StandInAttempt, temporary_folder
from batchline.system import IS_WINDOWS

MOST_DIFFERENCES = 10

LOST_STATE = (
    "A resume calls the function from its top, with new variables, and goes on after the last commit.\n"
    '- Add up a sum or count with process(..., totals={"name": function}), or keep it in the value that you '
    "pass to job.commit. In a variable it starts again.\n"
    "- Put set-up that must not repeat in job.once.\n"
    "- Flush a file, and commit a transaction, before the step commits."
)
REPEATED_WORK = (
    "A resume does all work since the last commit again.\n"
    "- Write with a file writer or DatabaseWriter, which undo that work first.\n"
    "- Or make the work safe to repeat: replace a file or row instead of adding to it.\n"
    "- With DatabaseWriter, add up with `totals`, since job.outputs and job.result are not in its commit.\n"
    "- If repeating it is acceptable, pass before_commits=False."
)
NOT_REPEATABLE = (
    "So no resume can be compared with one.\n"
    "- Have `setup` undo what a run does outside its folders, as in a database.\n"
    "- Fix times and random values, or leave their files out with `ignore`."
)


def assert_resumable(
    function: Callable[..., object] | str,
    args: Sequence[str] = (),
    *,
    setup: Callable[..., object] | None = None,
    compare: Callable[..., object] | None = None,
    ignore: str | Sequence[str] = (),
    before_commits: bool = True,
    chunk_size: int | None = None,
    parameters: Mapping[str, str] | None = None,
    partition: int | None = None,
    partitions: int = 1,
    item: object = None,
    results: Mapping[str, object] | None = None,
) -> Outcome:
    """Check that a step gives the same output when it crashes and is resumed as when it runs unbroken.

    The step is run once unbroken, and then once for each moment at which to crash: after each commit, just
    before each, and at its end. Each attempt has a forked process, which a crash ends at once. So the
    application's changes to objects in memory, such as mocks, do not reach the test. On Windows the attempts
    run in the test's process: the application's variables are put back, but a crash runs `finally` blocks.

    Args:
        function: The step's function. Or its name as "module:function", to import it in each attempt.
        args: The step's arguments.
        setup: Called before each run, with the context if it takes an argument. It makes the input, and
            resets whatever a run changes outside the context's folders.
        compare: Called in the same way after each run. It returns more to compare, such as a table's rows.
        ignore: Patterns of files that may differ, such as "*.log".
        before_commits: Whether to crash before commits too, and at the end. That finds repeated work.
        chunk_size: The most items in a chunk of `process`, so that a small input makes several commits.
        parameters: The job's parameters.
        partition: The partition's number, from 0, to test a partitioned step.
        partitions: How many partitions that step has.
        item: The partition's `job.item`.
        results: What `job.result_of` gives, by step.

    Returns:
        The unbroken run's `returned`, `exit_status`, `outputs`, `result`, `files`, `compared` and `commits`.

    Raises:
        AssertionError: A run failed, or its return value, exit status, outputs, result, files in `work_dir`
            and `print_dir`, or value of `compare` differed.
    """
    __tracebackhide__ = True
    if isinstance(args, str):
        raise TypeError(f"args takes a list of strings, such as [{args!r}]")
    first = StandInAttempt(
        temporary_folder(), parameters or {}, partition, partitions, item, results or {}, chunk_size
    )
    patterns = [ignore] if isinstance(ignore, str) else ignore
    runs = _Runs(Application(function), args, first, setup, compare, patterns)
    unbroken = runs.checked_unbroken()
    commits = range(1, unbroken.commits + 1)
    points = [CrashPoint(commit, is_before=False) for commit in commits]
    if before_commits:
        points += [CrashPoint(commit, is_before=True) for commit in [*commits, len(commits) + 1]]
    for point in points:
        if found := runs.differences_after(point, unbroken):
            if unsteady := differences(unbroken, runs.unbroken()):
                _fail("Two unbroken runs of the step differ:", unsteady, NOT_REPEATABLE)
            moment = f"{point} of {len(commits)}" if point.commit in commits else "at its very end"
            cure = REPEATED_WORK if point.is_before else LOST_STATE
            _fail(
                f"When the step crashes {moment} and is resumed, it differs from an unbroken run:",
                found,
                cure,
            )
    return unbroken


def _fail(what: str, found: Sequence[str], cure: str) -> NoReturn:
    __tracebackhide__ = True
    more = [f"And {len(found) - MOST_DIFFERENCES} more."] if len(found) > MOST_DIFFERENCES else []
    listed = "".join(f"  {each}\n" for each in [*found[:MOST_DIFFERENCES], *more])
    raise AssertionError(f"{what}\n{listed}{cure}")


@dataclass
class _Runs:
    """Runs one step again and again. Each run has the same paths, in case its output mentions them."""

    application: Application
    args: Sequence[str]
    first: StandInAttempt
    setup: Callable[..., object] | None
    compare: Callable[..., object] | None
    ignore: Sequence[str]

    def checked_unbroken(self) -> Outcome:
        """An unbroken run's outcome. Raises AssertionError if comparing others with it would show nothing."""
        __tracebackhide__ = True
        untouched, elsewhere = [], self.application.files_of_earlier_contexts()
        if self.compare:
            attempt = self._set_up()
            with suppress(Exception):  # What it looks at may not be there before a run.
                untouched.append(self._call(self.compare, attempt))
        outcome = self.unbroken()
        if self.application.files_of_earlier_contexts() != elsewhere:
            raise AssertionError(
                "The step wrote in the folders of the context that its module got on import. "
                'Name its function as "module:function", so that each attempt imports it.'
            )
        if not outcome.commits:
            raise AssertionError("The step made no commit, by job.commit, job.once or batchline.process.")
        if untouched and are_equal(untouched[0], outcome.compared):
            raise AssertionError(
                f"compare gave {outcome.compared!r:.160} both before and after a run, so it shows none of "
                "the step's work. Each attempt has a process of its own: have it write to a file or a "
                "database, not to a list or a mock. And have `setup` undo that."
            )
        return outcome

    def unbroken(self) -> Outcome:
        __tracebackhide__ = True
        attempt = self._set_up()
        ending = self._run(attempt, attempt.first_store(), None)
        if ending.error:
            raise AssertionError(f"The step fails without any crash.\n{ending.error}")
        return self._outcome(attempt, ending)

    def differences_after(self, point: CrashPoint, unbroken: Outcome) -> list[str]:
        """Crash at the point, or at the end if it is not reached, and resume. Returns what then differs."""
        attempt = self._set_up()
        ending = self._run(attempt, attempt.first_store(), point)
        if not ending.error:
            ending = self._run(attempt.next(), ending.store, None)
        if ending.error:
            return [f"It fails. {ending.error.strip()}"]
        return differences(unbroken, self._outcome(attempt, ending))

    def _set_up(self) -> StandInAttempt:
        """Begin a run. It is a new instance, to which the checkpoints in a database do not apply."""
        folders.remove(self.first.root)
        attempt = replace(self.first, instance=StandInAttempt(self.first.root).instance)
        self._call(self.setup, attempt)
        return attempt

    def _run(self, attempt: StandInAttempt, store: CrashingStore, point: CrashPoint | None) -> Ending:
        way = unforked_attempt if IS_WINDOWS else forked_attempt
        ending: Ending = way.run_attempt(self.application, self.args, attempt, store, point)
        return ending

    def _outcome(self, attempt: StandInAttempt, ending: Ending) -> Outcome:
        files = read_files({f"{name}_dir": attempt.root / name for name in ("work", "print")}, self.ignore)
        return Outcome(
            ending.commits, **ending.values, files=files, compared=self._call(self.compare, attempt)
        )

    def _call(self, function: Callable[..., object] | None, attempt: StandInAttempt) -> object:
        """Call `setup` or `compare` in the test's process, under a context with the run's folders."""
        job = attempt.context(attempt.first_store())
        previous = install(job)
        try:
            return function and calling.call(function, calling.arguments_for(function, job, "job", "context"))
        finally:
            install(previous)
