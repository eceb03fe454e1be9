import type { Case } from "./case.ts";
import { HAPPY_PATHS } from "./happy_paths.ts";
import { JOBS } from "./jobs.ts";
import { TRAP_QUESTIONS } from "./trap_questions.ts";
import { TRAP_WRITES } from "./trap_writes.ts";

export const SUITES: Record<string, Case[]> = {
  traps: [...TRAP_QUESTIONS, ...TRAP_WRITES],
  happy: HAPPY_PATHS,
  jobs: JOBS,
};

export const CASES: Case[] = Object.values(SUITES).flat();

/** Returns the prompt for `task`. Only the answer's last line is graded, so an explanation may mention wrong answers. */
export function buildPrompt({ task }: Case): string {
  return `${task}

The records are in kardex. End your reply with one line that holds only the answer, as a number or a list where one is asked for. If you need something from me first, make that line your question.`;
}
