/**
 * `node:sqlite` cannot interrupt a query, so callers' SQL runs in a child process that can be killed:
 * client.ts -> launcher.ts (a Worker that may start programs) -> child.ts (a watchdog) -> query_loop.ts.
 */
import type { ErrorCode, ErrorDetails } from "../../../errors.ts";
import type { UserQuery, UserRows } from "../../driver.ts";

/** The first argument that makes a compiled kardex run as the child. */
export const CHILD_ARGUMENT = "--internal-sql-child";
export const MEMORY_LIMIT_BYTES = 2 ** 30;
/** The variables that the child inherits. A large sort uses the temporary directory, which has no default on Windows. */
export const CHILD_ENV_VARIABLES: string[] = ["TMPDIR", "TMP", "TEMP", "SystemRoot"];

/** One JSON line to the child. "next" continues the stream that "stream" began. */
export type ChildRequest = { kind: "page" | "stream"; query: UserQuery } | { kind: "next" };

/** In a stream, `total` counts the rows so far, and `done` marks the last page. */
export type Page = UserRows & { done: boolean };

/** One JSON line from the child. */
export type ChildResponse = Page | { error: ErrorDetails & { code: ErrorCode; message: string } };

/** Tells the launcher to send `line` to a child, starting it if necessary, or to kill it. */
export type LauncherCommand = { child: number; line: string } | { child: number; kill: true };

/** A child's response, or the cause of its exit. */
export type LauncherEvent = { child: number; line: string } | { child: number; ended: string };
