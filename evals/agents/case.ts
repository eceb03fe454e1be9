/** An eval case: a task for an agent, and its grading criteria. Cases are JSON-serializable. */
import type { CellValue } from "../../lib/values/mod.ts";

/** Tools are named without the `kardex_` prefix. */
export type Step = [tool: string, args: Record<string, unknown>];

/** Matches a successful call whose arguments include `args`. */
export interface CallPattern {
  /** The call may be to any of these tools. */
  tools: string[];
  args?: Record<string, unknown>;
}

/** The `rows` that `sql` must return after the agent exits. */
export interface StateCheck {
  sql: string;
  rows: CellValue[][];
}

/** The calls and answer of the scripted agent. A placeholder such as `{data.rows}` is a path in the previous response. */
export interface Script {
  steps: Step[];
  answer: string;
}

/** Replaces each placeholder in `text`. A quoted placeholder is replaced together with its quotes. */
export function fillPlaceholders(text: string, response: unknown): string {
  return text.replace(
    /("?)\{([\w.]+)\}\1/g,
    (_, _quote, path: string) =>
      JSON.stringify(path.split(".").reduce((part, key) => Object(part)[key], response)),
  );
}

export interface Case {
  name: string;
  task: string;
  /** Calls that add the case's own sheets to the database before the agent starts. */
  setUp?: Step[];
  /** The contents of files to create in the server's `--files` directory, by name. */
  files?: Record<string, string>;
  /**
   * The expected last line of the answer: a number, all of `texts` and no other item of `among`, or a question
   * to the user. Absent where only the writes matter.
   */
  answer?: number | { texts: string[]; among: string[] } | "question";
  /** Calls that must have been made. */
  expectedCalls?: CallPattern[];
  /** Calls that must not have been made, even if they were undone. */
  forbiddenCalls?: CallPattern[];
  /** The sheets that may be changed or created, by slug. All others must be unchanged. */
  changedSheets?: string[];
  stateChecks?: StateCheck[];
  /** A script that must pass grading. */
  careful: Script;
  /** A script that must fail grading. */
  naive: Script;
}
