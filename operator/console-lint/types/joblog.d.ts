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
