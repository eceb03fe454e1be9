/** Parses the arguments of a task or an eval. An invalid argument prints the usage and exits with status 2. */
import { existsSync } from "node:fs";
import { parseArgs, type ParseArgsConfig } from "node:util";
import { getErrorMessage } from "../lib/errors.ts";

/** Calls `parseArgs` with `config`. For `--help`, prints `usage` and exits. */
export function readFlags<const Config extends ParseArgsConfig>(
  usage: string,
  config: Config,
): ReturnType<typeof parseArgs<Config>> {
  const help = { type: "boolean", short: "h" } as const;
  if (parseArgs({ args: config.args, options: { help }, strict: false }).values.help) {
    console.log(`Usage: ${usage}`);
    Deno.exit(0);
  }
  try {
    return parseArgs(config);
  } catch (error) {
    exitWithUsage(usage, getErrorMessage(error));
  }
}

/** For an eval whose one flag is `--data DIR`. */
export function readDataDirectory(usage: string, args: string[]): string {
  const { data } = readFlags(usage, { args, options: { data: { type: "string" } } }).values;
  if (!data) exitWithUsage(usage, "--data is missing.");
  requireDirectory(usage, data);
  return data;
}

export function requireDirectory(usage: string, directory: string | undefined): void {
  if (directory !== undefined && !existsSync(directory)) {
    exitWithUsage(usage, `There is no directory ${directory}.`);
  }
}

export function exitWithUsage(usage: string, message: string): never {
  console.error(`${message}\n\nUsage: ${usage}`);
  Deno.exit(2);
}
