/** Executes a command in a write transaction, which is either committed or, for a preview, rolled back. */
import type { TransactionOptions, Tx } from "../../db/driver.ts";
import { validateName } from "../catalog/identifiers.ts";
import { enforceConstraints } from "../constraints/mod.ts";
import { getCurrentTime, type RequestContext } from "../context.ts";
import { cascadeKeyChanges } from "../mutations/key_cascade.ts";
import type { Operation } from "../operation.ts";
import type { PreviewEntry } from "../plans/preview.ts";
import { assertSameFingerprint, listInvolvedSheetIds, type RecordedCall } from "../plans/recorded_call.ts";
import { ChangeRecorder } from "../plans/recorder.ts";
import { UnwrittenCells } from "../plans/unwritten_cells.ts";
import type { Result } from "../result.ts";
import type { Command, PreparedResources, WriteArgs } from "./command.ts";
import { runInGroupCommit, runInOwnTransaction } from "./group_commit.ts";
import { getIdempotencyKey, loadIdempotentResponse, saveIdempotentResponse } from "./idempotency.ts";
import type { Author, WriteTransaction } from "./write_transaction.ts";

type Reply = Result<unknown>;

/** Makes an execution repeat a previewed call. It fails unless it makes the same changes. */
export interface Replay {
  call: RecordedCall;
  /** Returns the response to give instead of executing, if the call has been applied already. */
  findEarlierReply(tx: Tx): Promise<Reply | undefined>;
  /** Runs in the transaction that applies the call. `operation` is absent if it only became a proposal. */
  complete(tx: Tx, reply: Reply, operation?: Operation): Promise<void>;
}

export interface Preview {
  reply: Reply;
  call: RecordedCall;
  sheetIds: number[];
  /** For a proposal, every changed cell. */
  entries?: PreviewEntry[];
  /** The last operation of the state that was previewed. */
  afterOp: number;
}

/** Thrown to roll back a preview. */
class PreviewRollback {
  constructor(readonly preview: Preview) {}
}

export async function commitCommand(
  caller: RequestContext,
  command: Command,
  args: WriteArgs,
  replay?: Replay,
): Promise<Reply> {
  // A stored result of `prepare` is verified in `apply`, so "now" must mean the same in both.
  const request = replay || command.storesPrepared
    ? { ...caller, frozenTime: replay?.call.time ?? getCurrentTime(caller) }
    : caller;
  const author = getAuthor(request, args);
  const key = getIdempotencyKey(request, author.claimedActor ?? author.actor, command.action, args);
  const findEarlierReply = async (tx: Tx): Promise<Reply | undefined> =>
    (key && await loadIdempotentResponse<Reply>(tx, key)) ?? await replay?.findEarlierReply(tx);
  // A retry must not repeat `prepare`, whose input, such as a file, may be gone.
  const earlierReply = key && command.prepare && await request.store.driver.read(findEarlierReply);
  if (earlierReply) return earlierReply;

  return await withPrepared(request, command, args, replay, (prepared) => {
    const work = async (transaction: WriteTransaction): Promise<Reply> => {
      request.signal?.throwIfAborted();
      return await findEarlierReply(transaction.tx) ??
        await transaction.runOperation(request, author, command.action, async (operation) => {
          const reply = replay
            ? await applyRecordedCall(operation, command, args, prepared, replay.call)
            : await applyCommand(operation, command, args, prepared);
          await replay?.complete(operation.tx, reply, operation);
          if (key) await saveIdempotentResponse(operation, key, reply);
          return reply;
        });
    };
    return !replay && command.isSmall?.(args) ? runInGroupCommit(request, work) : runInOwnTransaction(
      request.store,
      work,
      getWriteOptions(request, command, args, prepared),
      (prepared as PreparedResources | undefined)?.writer,
    );
  });
}

/** Executes `command` with all of its checks, records its changes, and rolls it back. */
export function previewCommand(
  request: RequestContext,
  command: Command,
  args: WriteArgs,
  { replay, isProposal = false }: { replay?: Replay; isProposal?: boolean } = {},
): Promise<Preview> {
  const { action } = command;
  const author = getAuthor(request, args);
  const { dry_run: _dryRun, propose: _reason, actor: _actor, idempotency_key: _key, ...callArgs } = args;
  return withPrepared(request, command, args, replay, async (prepared) => {
    const work = async (operation: Operation): Promise<never> => {
      request.signal?.throwIfAborted();
      const unwrittenCells = isProposal ? new UnwrittenCells(operation) : undefined;
      const recorder = operation.observer = new ChangeRecorder(operation, isProposal, unwrittenCells);
      operation.isDryRun = true;
      const reply = await applyCommand(operation, command, args, prepared);
      const fingerprint = recorder.buildFingerprint();
      if (replay) assertSameFingerprint(replay.call.fingerprint, fingerprint);
      throw new PreviewRollback({
        reply,
        call: {
          action,
          args: callArgs,
          time: getCurrentTime(request),
          fingerprint,
          unwrittenCells: await unwrittenCells?.buildFingerprint(),
          ...(command.storesPrepared && { prepared }),
        },
        sheetIds: listInvolvedSheetIds(operation, args),
        entries: await recorder.buildPreview(),
        afterOp: operation.number - 1,
      });
    };
    const writer = (prepared as PreparedResources | undefined)?.writer;
    try {
      return await runInOwnTransaction(
        request.store,
        (transaction) => transaction.runOperation(request, author, action, work),
        getWriteOptions(request, command, args, prepared),
        writer,
      );
    } catch (error) {
      if (error instanceof PreviewRollback) return error.preview;
      throw error;
    }
  });
}

export function getAuthor({ caller }: RequestContext, args: WriteArgs): Author {
  const named = args.actor === undefined ? null : validateName(args.actor, "The actor");
  if (caller.token !== undefined) return { actor: caller.actor, claimedActor: named };
  return { actor: named ?? caller.actor, claimedActor: null };
}

/** A plannable command depends only on its arguments and the data, unless its `apply` consumes a `prepared` resource. */
function getWriteOptions(
  { signal }: RequestContext,
  command: Command,
  args: WriteArgs,
  prepared: unknown,
): TransactionOptions {
  if (command.scansNoRows) return { signal };
  const isRepeatable = command.isPlannable !== false && !(Symbol.asyncDispose in Object(prepared));
  return { workload: isRepeatable && !command.isLarge?.(args) ? "repeatable" : "bulk", signal };
}

/** Calls `use` with the result of the command's `prepare`, and then disposes of that result. */
async function withPrepared<T>(
  request: RequestContext,
  command: Command,
  args: WriteArgs,
  replay: Replay | undefined,
  use: (prepared: unknown) => Promise<T>,
): Promise<T> {
  const prepared = replay && command.storesPrepared
    ? replay.call.prepared
    : await command.prepare?.(request, args);
  try {
    return await use(prepared);
  } finally {
    await (prepared as PreparedResources | undefined)?.[Symbol.asyncDispose]?.();
  }
}

/** Like `applyCommand`, and throws a conflict unless the outcome is the one that `call` recorded. */
async function applyRecordedCall(
  operation: Operation,
  command: Command,
  args: WriteArgs,
  prepared: unknown,
  call: RecordedCall,
): Promise<Reply> {
  const unwrittenCells = call.unwrittenCells && new UnwrittenCells(operation);
  const recorder = operation.observer = new ChangeRecorder(operation, false, unwrittenCells);
  operation.isPreviewed = true;
  const reply = await applyCommand(operation, command, args, prepared);
  assertSameFingerprint(call.fingerprint, recorder.buildFingerprint());
  assertSameFingerprint(call.unwrittenCells ?? [], await unwrittenCells?.buildFingerprint() ?? []);
  return reply;
}

async function applyCommand(
  operation: Operation,
  command: Command,
  args: WriteArgs,
  prepared: unknown,
): Promise<Reply> {
  const reply = await command.apply(operation, args, prepared);
  await cascadeKeyChanges(operation);
  try {
    await enforceConstraints(operation);
  } catch (error) {
    throw operation.attributeToStep(error);
  }
  return reply;
}
