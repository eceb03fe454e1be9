/** Default paths, and validation of the paths in flags and variables. */
import { join, parse, resolve } from "node:path";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";
import { getHomeDirectory, isInside, resolveRealPath, toAbsolutePath, tryStat } from "../paths.ts";

/** Deno opens these only for a process that has all permissions. */
const INACCESSIBLE_PATHS = Deno.build.os === "windows"
  ? "network drives and devices"
  : "/dev, /proc and /sys";

/** Returns `inputPath` as an absolute path, which need not exist. Throws if the process cannot access it. */
export function resolveAccessiblePath(inputPath: string): string {
  const path = toAbsolutePath(inputPath);
  try {
    resolveRealPath(path);
    return path;
  } catch (error) {
    const cause = error instanceof Deno.errors.NotCapable
      ? `kardex cannot access ${INACCESSIBLE_PATHS}.`
      : getErrorMessage(error);
    throw new KardexError("refused", `The path ${formatValue(inputPath)} cannot be used: ${cause}`, {
      reason: "path_inaccessible",
    });
  }
}

/** Returns undefined if the directory is inaccessible, as on a network drive. */
export function getWorkingDirectory(): string | undefined {
  try {
    return resolveAccessiblePath(".");
  } catch {
    return undefined;
  }
}

export function resolveDirectory(path: string): string {
  const directory = resolveAccessiblePath(path);
  if (tryStat(directory)?.isDirectory) return directory;
  throw new KardexError("not_found", `--files ${formatValue(path)} is not a directory.`, {
    reason: "directory_not_found",
  });
}

/** Whether `path` resolves to a file in `directory`. A dangling symbolic link does not: its target could be anywhere. */
export function isFileIn(directory: string, path: string): boolean {
  if (!isInside(resolveRealPath(directory), resolveRealPath(path))) return false;
  return tryStat(path) !== undefined || tryStat(path, Deno.lstatSync) === undefined;
}

export function getDefaultDatabasePath(): string {
  const home = getHomeDirectory() ?? Deno.cwd();
  const dataDirectories: Record<string, string | undefined> = {
    windows: Deno.env.get("LOCALAPPDATA"),
    darwin: join(home, "Library", "Application Support"),
    linux: Deno.env.get("XDG_DATA_HOME"),
  };
  return resolve(dataDirectories[Deno.build.os] || join(home, ".local", "share"), "kardex", "kardex.db");
}

/** Returns `workingDirectory`, unless it is a root or contains the home directory: clients often start servers there. */
export function getDefaultDirectories(workingDirectory: string): string[] {
  const home = getHomeDirectory();
  const containsHome = home && isInside(resolveRealPath(workingDirectory), resolveRealPath(home));
  return containsHome || workingDirectory === parse(workingDirectory).root ? [] : [workingDirectory];
}
