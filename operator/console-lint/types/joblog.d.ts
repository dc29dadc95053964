// The joblog's page, from console/joblog_view.py and server/reading/numbered_lines.py.

/** One flow's or partition's lines, in one execution. */
interface Stream {
  execution: number;
  entry: string | null;
  branch: string;
  joblog: string;
}

interface LoggedAttempt {
  label: string;
  step: string;
  partition: number | null;
  line: number;
  outcome: string;
  stream: Stream;
}

interface JoblogPage {
  instance: string;
  run: RunSummary | null;
  executions: number[];
  joblogs: { path: string; entry: string | null }[];
  attempts: LoggedAttempt[];
  stream: Stream;
  /** Where one who follows the run should be. */
  followed: LoggedAttempt | null;
  opening: { line: number; follows: boolean } | null;
  note: string;
}

interface Line {
  number: number;
  time: string | null;
  step: string | null;
  mark: "I" | "W" | "E" | "+" | null;
  /** Of the whole text, of which `pieces` may have only a part. */
  length: number;
  moreBefore: boolean;
  moreAfter: boolean;
  pieces: [text: string, style: string, isMatch: boolean][];
}

interface LinesReply {
  total: number;
  size: number;
  lines: Line[];
}

/** A place to show. With no line, it is the end. */
interface Target {
  line?: number;
  atTop?: boolean;
  isMarked?: boolean;
}

interface HeldLines extends LinesReply {
  isRead: boolean;
  /** The last target whose lines have come. */
  target?: Target;
}

interface MatchesReply {
  matches: (Line & { branch: string })[];
  next: { branch: string; line: number } | null;
}

interface Match {
  line: Line;
  stream: Stream;
}

interface SearchState {
  matches: Match[];
  /** The place of the chosen match, which may be the next to be found. */
  chosen: number;
  choice?: object;
  isBusy: boolean;
  isDone: boolean;
  error: string;
}
