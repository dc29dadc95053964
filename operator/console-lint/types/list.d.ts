// The list page. Keep these in step with console/list_view.py and console/routes/overview.py.

interface RunRow extends RunSummary {
  date?: string;
  questions?: { name: string; since: string | null }[];
  isLate?: boolean;
}

/** A run that a schedule's row names. It has `uid` while it exists, and else `status` if that is known. */
interface ScheduledRun {
  name?: string;
  uid?: string;
  status?: PhaseStatus;
}

interface Schedule extends ObjectRef {
  uid: string;
  schedule?: string;
  timeZone?: string;
  suspend?: boolean;
  reason?: string;
  message?: string;
  nextTime?: string;
  failed?: number;
  failedDates?: string[];
  lastFiring: (ScheduledRun & { time: string }) | null;
  /** The run that ended last, unless that is the last firing's. */
  otherRun: ScheduledRun | null;
}

interface NamedJob {
  name: string;
  instance?: string;
}

interface Queue extends ObjectRef {
  uid: string;
  maxRunning: number;
  hold: boolean;
  admitted: NamedJob[];
  waiting: number;
  waitingJobs: NamedJob[];
}

interface Pool extends ObjectRef {
  uid: string;
  /** Ready, Starting, or the reason why it is stalled. */
  state: string;
  size: string;
  message: string;
  traceback?: string;
  runners?: number;
  busy?: number;
  idle?: number;
  waiting?: number;
  waitingJobs: NamedJob[];
}

interface Rows {
  version: number;
  runs: RunRow[];
  schedules: Schedule[];
  queues: Queue[];
  pools: Pool[];
}

/** Unless it `isWhole`, its runs are only those that have changed. */
interface OverviewChanges extends Rows {
  isWhole: boolean;
  gone: string[];
}

interface Overview extends Rows {
  byUid: Map<string, RunRow>;
}

/** The UIDs of the runs of one schedule, queue or pool. */
interface Members {
  all: string[];
  first: string[];
}
