// A run's page. Keep these in step with console/{run,flow,execution,request}_view.py and console/routes/run*.py.

interface Run extends RunSummary {
  main: Item[];
  final: Item[];
  criticalPath: string[];
  pools: string[];
  /** The current execution's. Null if they were not recorded. */
  parameters: Record<string, string> | null;
  dueTime: string | null;
  isLate: boolean;
  causes: Cause[];
  questions: Question[];
  refused: string[];
  /** Changes with each request and each result. */
  lastRecord: string | null;
  /** As much as the status has. */
  history: RunHistory;
  /** What a restart must name. */
  version: string;
  chainInstance: string | null;
  isSkippedByChain: boolean;
  /** The requests that the operator has yet to take. */
  pending: string[];
  canStop: boolean;
  canAbandon: boolean;
  restart: { refusal: string; repeatsWork: boolean } | null;
}

/** A step, a split or an entry of the run, or a step of a chain's job, which is named JOB.STEP. */
interface Item extends PhaseStatus {
  name: string;
  /** A step of a chain's job has none of these four. */
  after?: string[];
  edges?: Edge[];
  flows?: Item[][];
  job?: RunRef | null;
  /** The steps of an entry's job, unless that is one program. */
  steps: Item[];
  log: { run: RunRef; query: Query } | null;
  again?: boolean;
  handled?: boolean;
  onlyWaits: boolean;
  approval: { approved: boolean | null } | null;
  notStarted: { state: string; cause: string } | null;
  items: Record<string, number> | null;
  fraction: number | null;
  pace: { done: number | null; total: number | null; rate: number | null; unit: string; secondsLeft: number | null };
  usage?: { peakMemoryBytes: number; memoryLimitBytes?: number; cpuSeconds?: number };
  attempts?: number;
  polls?: number;
  node?: string;
  partitions?: Partitions;
}

interface Edge {
  label: string;
  to: string | null;
  finish: Phase | null;
  taken: boolean;
  implied: boolean;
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

interface Cause {
  label: string;
  entry: string | null;
  step: string | null;
  message: string;
  execution: number | null;
  joblog: string | null;
}

interface Excerpt {
  cause: string;
  label: string;
  step: string;
  partition: number | null;
  text: string;
}

interface Question {
  name: string;
  digest: string;
  parameters: Record<string, string>;
  outputs: Record<string, string>;
  bypassed: Record<string, string>;
  isCut: boolean;
  /** The users who may not approve it. */
  excluded: string[];
}

interface RunHistory {
  executions: Execution[];
  requests: { id: string; time: string; text: string }[];
}

interface Execution extends PhaseStatus {
  execution: number;
  /** Null if it is not known. */
  ran: { name: string; phase: Phase; reason: string | null }[] | null;
  skipped: string[];
  parameters: string;
}

interface PrintFile {
  name: string;
  joblog: string;
  path: string;
  size: number;
  execution: number;
}

interface PrintFiles {
  files: PrintFile[];
  matching: number;
  total: number;
  unreadable: string[];
  /** The executions that have joblogs. */
  executions: number[];
  lacksJoblogs: boolean;
}

interface StepRun extends PhaseStatus {
  phase: Phase;
  instance: string;
  date: string | null;
  seconds: number | null;
  peakMemoryBytes: number | null;
  memoryLimitBytes: number | null;
}

interface RestartChoice extends PhaseStatus {
  name: string;
  /** Whether an edit has removed it from the spec. */
  isGone: boolean;
}

interface RestartForm {
  choices: RestartChoice[];
  parameters: Record<string, string>;
}

interface RestartOptions {
  parameters: Record<string, string>;
  skip: string[];
  from: string | null;
  only: string[];
}

interface RestartPreview {
  lines: string[];
  refusal: string;
}
