/** The interface of a write. `runCommand` runs one as an operation. */
import type { Driver } from "../../db/driver.ts";
import type { RequestContext } from "../context.ts";
import type { Operation } from "../operation.ts";
import type { Result } from "../result.ts";

/** The arguments that every write takes. */
export interface WriteArgs {
  actor?: string;
  idempotency_key?: string;
  /** Only for the tools that have a dry run. */
  dry_run?: boolean;
  /** Only for `batch` and `apply`: makes the write a proposal, with this reason. */
  propose?: string;
}

/** Optional members of what `prepare` returns, which the runner uses. */
export interface PreparedResources extends Partial<AsyncDisposable> {
  /** Replaces the driver for the command's transaction. */
  readonly writer?: Pick<Driver, "write">;
}

export interface Command<
  Args extends WriteArgs = WriteArgs,
  Reply extends Result<unknown> = Result<unknown>,
  Prepared = unknown,
> {
  /** The tool's name without its prefix, which the log records. */
  readonly action: string;
  /** False for a write that has no plan and never becomes a proposal, such as a purge or a mirrored edit. */
  readonly isPlannable?: false;
  /** True if a plan stores the result of `prepare`, which must then be plain JSON, instead of computing it again. */
  readonly storesPrepared?: true;
  /** True if the write scans only tables that it has just created, so that it needs no Worker. */
  readonly scansNoRows?: true;
  /** True if `prepare` only fills a cache from committed data. A batch skips it, since it could not see earlier steps. */
  readonly isPrepareOptional?: true;
  /** Whether `args` ask for a dry run, which is rolled back. */
  isDryRun?(args: Args): boolean;
  /** Whether the write changes only a few rows. It may then share a group commit. */
  isSmall?(args: Args): boolean;
  /** Whether `args` alone show that the write is too large for the main thread, so that it need not start there. */
  isLarge?(args: Args): boolean;
  /** Does the slow work that needs no write lock. It is skipped when the idempotency key has a saved response. */
  prepare?(request: RequestContext, args: Args): Prepared | Promise<Prepared>;
  /** Returns arguments that a proposal can store in place of `args`, if those refer to something that may change, such as a file. */
  toProposal?(request: RequestContext, args: Args): Promise<Args>;
  /** Makes the changes. Constraints are checked after it returns. It may be rolled back and run again. */
  apply(operation: Operation, args: Args, prepared: Prepared): Promise<Reply>;
}

export function defineCommand<Args extends WriteArgs, Reply extends Result<unknown>, Prepared = undefined>(
  command: Command<Args, Reply, Prepared>,
): Command<Args, Reply, Prepared> {
  return command;
}
