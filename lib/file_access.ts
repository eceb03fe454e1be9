/** Decides which files tools may read and write. Unlike Deno's permissions, it resolves symbolic links first. */
import { basename, dirname, relative, sep } from "node:path";
import { formatValue, getErrorMessage, KardexError } from "./errors.ts";
import { isAliasOnWindows, isInside, resolveRealPath, toAbsolutePath, tryStat } from "./paths.ts";

export const CONFIG_FILE_NAMES = ["kardex.config.json", "hikoutei.config.json"];
const SQLITE_FILE_SUFFIXES = ["", "-wal", "-shm", "-journal"];

export interface FileRules {
  /** The `--files` directories, or "anywhere" for a program that uses the library with its own permissions. */
  directories: readonly string[] | "anywhere";
  /** Files that a person named on the command line. */
  named?: readonly string[];
  /** The SQLite file. */
  database?: string;
  /** Settings and key files. */
  secrets?: readonly string[];
}

export class FileAccess {
  readonly #directories: readonly string[] | "anywhere";
  readonly #namedFiles: readonly string[];
  readonly #protectedFiles: readonly string[];
  readonly #workingDirectory = Deno.cwd();

  /** Takes absolute paths. Construct it before narrowing permissions, after which they cannot be resolved. */
  constructor({ directories, named = [], database, secrets = [] }: FileRules) {
    this.#directories = directories === "anywhere" ? directories : directories.map(resolveRealPath);
    this.#namedFiles = named.map(resolveRealPath);
    const sideFiles = database === undefined
      ? []
      : SQLITE_FILE_SUFFIXES.map((suffix) => resolveRealPath(database) + suffix);
    this.#protectedFiles = [...sideFiles, ...secrets.map(resolveRealPath)];
  }

  /** Returns the resolved `path`. Throws unless it is an existing file that may be read. */
  resolveReadPath(path: string): string {
    const resolvedPath = this.#resolveAllowedPath(path);
    const info = tryStat(resolvedPath);
    if (!info) {
      throw new KardexError(
        "not_found",
        `There is no file at path ${formatValue(path)}. Check its name, or give its absolute path.`,
        {
          reason: "file_not_found",
        },
      );
    }
    if (!info.isFile) {
      throw new KardexError(
        "validation",
        `path ${formatValue(path)} is a directory or a device. Name a file.`,
        { reason: "not_a_file" },
      );
    }
    return resolvedPath;
  }

  /** Returns the resolved `path`. Throws unless a file may be written there. The file may exist. */
  resolveWritePath(path: string): string {
    const resolvedPath = this.#resolveAllowedPath(path);
    const info = tryStat(resolvedPath);
    if (info && !info.isFile) {
      throw new KardexError(
        "validation",
        `path ${formatValue(path)} is a directory or a device. Name a file.`,
        { reason: "not_a_file" },
      );
    }
    if (!info && !tryStat(dirname(resolvedPath))?.isDirectory) {
      throw new KardexError("not_found", `The directory of path ${formatValue(path)} does not exist.`, {
        reason: "directory_not_found",
      });
    }
    return resolvedPath;
  }

  #resolveAllowedPath(path: string): string {
    if (path.trim() === "" || path.includes("\0")) {
      throw new KardexError("validation", `path ${formatValue(path)} is blank or contains a NUL character.`, {
        reason: "invalid_path",
      });
    }
    if (Deno.build.os === "windows" && isAliasOnWindows(toAbsolutePath(path, this.#workingDirectory))) {
      throw new KardexError(
        "validation",
        `path ${formatValue(path)} has a colon, a final dot or space, or a device name, which Windows ` +
          "would resolve to another file. Choose another name.",
        { reason: "invalid_path" },
      );
    }
    const resolvedPath = this.#resolveRealPath(path);
    if (this.#isProtected(resolvedPath)) {
      throw new KardexError(
        "refused",
        `path ${formatValue(path)} is the database, a settings file or a key file. Choose another file.`,
        { reason: "protected_file" },
      );
    }
    if (this.#directories === "anywhere" || this.#namedFiles.includes(resolvedPath)) return resolvedPath;

    const directory =
      this.#directories.filter((each) => isInside(each, resolvedPath)).sort((a, b) => b.length - a.length)[0];
    if (directory === undefined) throw this.#createOutsideError(path);
    if (relative(directory, resolvedPath).split(sep).some((part) => part.startsWith("."))) {
      throw new KardexError(
        "refused",
        `path ${formatValue(path)} is a dot-file or is in a dot-directory, which tools cannot access.`,
        { reason: "dot_file" },
      );
    }
    return resolvedPath;
  }

  /**
   * Resolves a relative `path` against the working directory or, if that is not allowed, the first allowed directory.
   */
  #resolveRealPath(path: string): string {
    const directories = this.#directories === "anywhere" ? [] : this.#directories;
    const fromWorkingDirectory = toAbsolutePath(path, this.#workingDirectory);
    const usesWorkingDirectory = directories.length === 0 || this.#namedFiles.length > 0 ||
      directories.some((directory) => isInside(directory, fromWorkingDirectory));
    try {
      return resolveRealPath(
        usesWorkingDirectory ? fromWorkingDirectory : toAbsolutePath(path, directories[0]),
      );
    } catch (error) {
      if (error instanceof Deno.errors.NotCapable) throw this.#createOutsideError(path);
      throw new KardexError(
        "refused",
        `Cannot resolve path ${formatValue(path)}: ${getErrorMessage(error)}`,
        { reason: "path_unresolvable" },
      );
    }
  }

  #isProtected(resolvedPath: string): boolean {
    if (CONFIG_FILE_NAMES.includes(basename(resolvedPath).toLowerCase())) return true;
    if (this.#protectedFiles.some((each) => each.toLowerCase() === resolvedPath.toLowerCase())) return true;
    // A hard link is the same file under another name.
    const info = tryStat(resolvedPath);
    if (!info?.ino || info.nlink === 1) return false;
    return this.#protectedFiles.map((each) => tryStat(each)).some((other) =>
      other?.ino === info.ino && other.dev === info.dev
    );
  }

  #createOutsideError(path: string): KardexError {
    const allowed = this.#directories.length === 0
      ? "No directory is allowed"
      : `Allowed: ${(this.#directories as string[]).join(", ")}`;
    return new KardexError(
      "refused",
      `path ${formatValue(path)} is outside the directories that kardex may use. ${allowed}. ` +
        "Start it with --files DIR to allow one.",
      { reason: "path_not_allowed" },
    );
  }
}
