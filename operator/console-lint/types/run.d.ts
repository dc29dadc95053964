// A run's page. Keep these in step with console/run_view.py.

interface Run extends RunSummary, Flow {
  instance: string;
  parameters: Record<string, string>;
  history: PhaseStatus[];
  refused: string[];
  pools: string[];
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
