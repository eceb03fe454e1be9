import type { ParseArgsOptionsConfig } from "node:util";
import { formatValue, KardexError } from "../errors.ts";

export type Flags = Record<string, string | boolean | (string | boolean)[] | undefined>;

export interface Invocation {
  flags: Flags;
  /** The arguments after the command's name that are not flags. */
  positionals: string[];
}

export interface Command {
  /** The synopsis after `kardex`, such as "sql QUERY [--json]". */
  usage: string;
  /** The description, flags and example that `--help` prints. */
  help: string;
  /** The flags that it accepts besides GLOBAL_OPTIONS. */
  options?: ParseArgsOptionsConfig;
  /** The minimum and maximum number of positional arguments. */
  positionals: [number, number];
  /** Returns the exit status. A thrown `KardexError` is printed, and the status is 1. */
  run(invocation: Invocation): Promise<number>;
}

/** The error for `--flag value`, where `expected` describes the valid values. */
export function createFlagError(flag: string, value: unknown, expected: string): KardexError {
  return createUsageError(`--${flag} is ${formatValue(value)}, but must be ${expected}.`);
}

/** The error for a missing, invalid or conflicting argument or setting. */
export function createUsageError(message: string): KardexError {
  return new KardexError("validation", message, { reason: "invalid_setting" });
}
