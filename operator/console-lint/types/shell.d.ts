// The types that every page uses. Keep them in step with console/views.py.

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
  /** The steps or jobs in it that were skipped. */
  skipped?: string[];
  /** The steps or jobs that failed in a split, or in a chain's job. */
  failed?: string[];
  /** Only a job has it. */
  queue?: { name: string; position?: number };
}

interface ObjectRef {
  kind: string;
  namespace: string;
  name: string;
}

/** A run's address. It has no instance only if the run was already deleted when the address was opened. */
interface RunRef extends ObjectRef {
  instance?: string;
}

interface RunSummary extends ObjectRef, PhaseStatus {
  uid: string;
  instance: string;
  phase: Phase;
  created: string;
  chain: string | null;
  schedule: string | null;
}

/** From console/routes/connection.py. */
interface ConsoleState {
  context: string;
  namespace: string | null;
  trouble: string;
}

type Children = import("preact").ComponentChildren;

type Query = Record<string, string | number | string[] | null | undefined>;

/** `status` is the HTTP status, if `batchline ui` replied. */
type RequestError = Error & { status?: number };

/** The latest reply to a request, and the error of the latest try if that failed. */
interface Fetched<T> {
  data?: T;
  error?: RequestError;
  reload: () => void;
}
