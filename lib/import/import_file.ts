/** The import command: a file's tables become typed sheets, or are appended to one, in a single operation. */
import { Buffer } from "node:buffer";
import { KardexError } from "../errors.ts";
import { type RequestContext, yieldToEventLoop } from "../store/context.ts";
import type { Result } from "../store/result.ts";
import type { Command, PreparedResources } from "../store/transaction/command.ts";
import { runCommand } from "../store/transaction/runner.ts";
import { parseRange } from "../tabular/a1.ts";
import { openWorkbook } from "../tabular/open.ts";
import { assertSize } from "../tabular/readers/errors.ts";
import type { FileSource, Workbook } from "../tabular/workbook.ts";
import type { ImportArgs } from "./args.ts";
import { Loader } from "./load.ts";
import { finalizeSheetNames, type ImportPlan, planImport } from "./plan.ts";
import { ImportProgress } from "./progress.ts";
import { type ImportReport, reportImport } from "./report.ts";
import { findTables } from "./worksheets.ts";

export type { ImportArgs, ImportReport as Imported };

/** Converts the caller's path to one that may be read, or throws. */
type PathResolver = (path: string) => string;

const MAX_PROPOSED_BYTES = 16 * 1024 * 1024;

interface PreparedImport extends PreparedResources {
  workbook: Workbook;
  plan: ImportPlan;
  loader: Loader;
}

export function importFile(
  request: RequestContext,
  args: ImportArgs,
  resolvePath: PathResolver,
): Promise<Result<ImportReport>> {
  return runCommand(request, createImportCommand(resolvePath), args);
}

export function createImportCommand(
  resolvePath: PathResolver,
): Command<ImportArgs, Result<ImportReport>, PreparedImport> {
  return {
    action: "import",
    isDryRun: (args) => args.dry_run ?? false,
    prepare: (request, args) => prepareImport(request, args, getFileSource(args, resolvePath)),
    async toProposal(_request, args) {
      const source = getFileSource(args, resolvePath);
      if (!("path" in source) || source.bytes) return args;
      assertSize((await Deno.stat(source.path)).size, MAX_PROPOSED_BYTES, "a proposed import");
      return { ...args, content: Buffer.from(await Deno.readFile(source.path)).toString("base64") };
    },
    async apply(operation, args, { workbook, plan, loader }) {
      finalizeSheetNames(operation, args, plan.steps);
      const outcomes = await loader.load(operation, plan.steps);
      // Publishing a large file takes long enough to be cancelled meanwhile.
      await yieldToEventLoop(operation.request);
      return reportImport({ op: operation.number, args, workbook, plan, outcomes });
    },
  };
}

async function prepareImport(
  request: RequestContext,
  args: ImportArgs,
  source: FileSource,
): Promise<PreparedImport> {
  const { signal } = request;
  const progress = new ImportProgress(request.progress);
  const range = args.range === undefined ? undefined : parseRange(args.range);
  const workbook = await openWorkbook(source, {
    encoding: args.encoding,
    signal,
    onProgress: progress.reportRead,
  });
  const loader = new Loader(request, args, progress, async (detected) => {
    if (workbook.worksheets.length > 1) return undefined;
    const { steps: [step] } = await planImport(request, args, workbook, {
      tables: [detected],
      skippedWorksheets: [],
    });
    return "spec" in step.into ? step : undefined;
  });
  try {
    const headerRows = args.header_rows ?? (workbook.hasOnlyRecords && !range?.top ? 1 : undefined);
    const options = { range, headerRows, oneTable: range !== undefined, signal, onRecords: loader.onRecords };
    const plan = await planImport(
      request,
      args,
      workbook,
      await findTables(workbook, args.worksheet, options),
    );
    progress.expectRows(plan.steps.reduce((sum, { detected }) => sum + detected.table.rowCount, 0));
    await loader.stage(plan.steps);
    return {
      workbook,
      plan,
      loader,
      writer: loader.writer,
      [Symbol.asyncDispose]: () => loader.discard(),
    };
  } catch (error) {
    await loader.discard();
    throw error;
  }
}

function getFileSource({ path, content, text }: ImportArgs, resolvePath: PathResolver): FileSource {
  if (path !== undefined && content !== undefined) return { path, bytes: Buffer.from(content, "base64") };
  if (path !== undefined && text === undefined) return { path: resolvePath(path) };
  if (text !== undefined && path === undefined) return { text };
  throw new KardexError("validation", "Give either path or text: a file to read, or CSV or JSON inline.", {
    reason: "conflicting_arguments",
  });
}
