// The types that the console's JSDoc comments name. Keep them in step with the Python that writes the JSON.

// Runs, schedules, queues and pools, from console/views.py.

type Phase = "Pending" | "Running" | "Stopping" | "Stopped" | "Completed" | "Failed" | "Abandoned";

/** The fields that a run, a step and a partition all have. */
interface PhaseStatus {
  phase?: Phase;
  reason?: string;
  message?: string;
  endCode?: number;
  exitStatus?: string;
  execution?: number;
  startTime?: string;
  completionTime?: string;
  /** Only a job has it. */
  queue?: { name: string; position?: number };
}

interface ObjectRef {
  kind: string;
  namespace: string;
  name: string;
}

interface RunSummary extends ObjectRef, PhaseStatus {
  phase: Phase;
  created: string;
  chain: string | null;
  schedule: string | null;
}

interface Run extends RunSummary, Flow {
  instance: string;
  parameters: Record<string, string>;
  history: PhaseStatus[];
  refused: string[];
  pools: string[];
  trouble: string;
}

interface Flow {
  execution?: number;
  main: Item[];
  final: Item[];
}

/** A step, a split or a chain's entry. */
interface Item extends PhaseStatus {
  name: string;
  edges: Edge[];
  flows: { name: string; items: Item[] }[];
  steps: Flow | null;
  items?: Record<string, number> | null;
  fraction: number | null;
  pace?: { done: number | null; total: number | null; rate: number | null; unit: string; secondsLeft: number | null };
  usage?: { peakMemoryBytes: number; memoryLimitBytes?: number; cpuSeconds?: number };
  again?: boolean;
  approval?: { approved?: boolean };
  notStarted?: { state: string; cause: string } | null;
  polls?: number;
  onlyWaits?: boolean;
  attempts?: number;
  job?: string;
  node?: string;
  partitions?: Partitions;
}

interface Edge {
  label: string;
  to: string | null;
  finish: Phase | null;
  taken: boolean;
}

interface Partitions {
  count: number;
  completed: number;
  failed: number;
  completedIndexes?: string;
  failedIndexes?: string;
  active?: Partition[];
  failures?: Partition[];
  nodes?: string[];
}

interface Partition extends PhaseStatus {
  phase: Phase;
  index: number;
  item?: string;
  node?: string;
}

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

// Joblogs, from remote/execution_logs.py, remote/joblog_reader.py and the store server.

interface Joblog {
  path: string;
  entry: string | null;
}

interface ExecutionLogs {
  instance: string;
  number: number;
  time: string;
  joblogs: Joblog[];
}

interface AttemptSpan {
  branch: string;
  step: string;
  partition: number | null;
  start: number;
  end: number;
  phase: Phase | null;
}

interface FailureExcerpt extends AttemptSpan {
  joblog: Joblog;
  label: string;
  text: string;
}

interface JoblogContents {
  files: { path: string; size: number }[];
  unreadable: string[];
}

interface SearchMatch {
  offset: number;
  text: string;
}

// The pages' own types.

/** The content of an element. Values that are falsy, other than 0, are left out. */
type Child = Node | string | number | false | null | undefined | Child[];

interface Attributes {
  [name: string]: unknown;
  onkeydown?: (event: KeyboardEvent) => unknown;
  onsubmit?: (event: SubmitEvent) => unknown;
  onchange?: (event: Event & { target: HTMLInputElement | HTMLSelectElement }) => unknown;
}

type Query = Record<string, string | number | string[] | null | undefined>;

/** `status` is the HTTP status, if `batchline ui` replied. */
type RequestError = Error & { status?: number };

interface ReachedStep extends Item {
  label: string;
  /** The query that opens the step's joblog. */
  log: Query;
}
