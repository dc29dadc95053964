// The list page. Keep these in step with console/views.py.

interface Schedule extends ObjectRef {
  schedule?: string;
  timeZone?: string;
  suspend?: boolean;
  reason?: string;
  message?: string;
  lastTime?: string;
  nextTime?: string;
  failed?: number;
  failedDates?: string[];
  lastRun?: PhaseStatus & { name: string };
}

interface Queue extends ObjectRef {
  maxRunning?: number;
  hold?: boolean;
  running?: number;
  waiting?: number;
  admitted?: { name: string }[];
}

interface Pool extends ObjectRef {
  /** Ready, Starting, or the reason why it is stalled. */
  state: string;
  size: string;
  message: string;
  traceback?: string;
  runners?: number;
  busy?: number;
  idle?: number;
  waiting?: number;
  waitingJobs?: string[];
}

interface Overview {
  namespace: string | null;
  version: number;
  trouble: string;
  runs: RunSummary[];
  schedules: Schedule[];
  queues: Queue[];
  pools: Pool[];
}
