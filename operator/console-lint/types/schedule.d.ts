// A schedule's page, from console/schedule_view.py and console/routes/schedule.py.

interface ScheduledWork {
  kind: string;
  /** The names of its steps or jobs. */
  parts: string[];
}

interface ScheduledTime {
  time: string;
  inZone: string;
  date: string | null;
}

interface Backfill {
  id: string;
  phase: string;
  isActive: boolean;
  first: string;
  last: string;
  current?: string;
  started?: number;
  message?: string;
  by?: { user?: string; claimedUser?: string; reason?: string };
}

interface SchedulePage extends ObjectRef {
  work: ScheduledWork;
  isValid: boolean;
  expression: string | null;
  timeZone: string;
  overlap: string;
  isSuspended: boolean;
  messages: string[];
  failed: number;
  failedDates: string[];
  waiting: ScheduledTime[];
  nextTimes: ScheduledTime[];
  backfill: Backfill | null;
  whyNoBackfill: string | null;
}

interface ScheduleRights {
  mayRun: boolean;
  mayBackfill: boolean;
}

/** A state, and the place of its run in the grid's `runs`. */
type GridCell = [state: string, run: number | null];

interface GridRun {
  kind: string;
  name: string;
  instance: string;
  isPruned: boolean;
}

interface Grid {
  rows: string[];
  dates: { date: string; result: GridCell; cells: GridCell[] }[];
  runs: GridRun[];
  /** Why the audit trail cannot be read, if it cannot. */
  trouble: string;
  mayHaveEarlier: boolean;
}

interface RunProposal {
  date: string;
  work: ScheduledWork;
  parameters: Record<string, string>;
  warnings: string[];
  basis: string;
}

interface BackfillProposal {
  plan: [dates: string, action: string, cause: string][];
  toRun: number;
  work: ScheduledWork;
  basis: string;
}
