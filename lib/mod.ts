/** kardex as a library: the same tools, rules and history, inside your own Deno program. */
import type { z } from "zod";
import { isPostgresUrl, resolveLocation } from "./db/open.ts";
import { FileAccess } from "./file_access.ts";
import { checkDatabase, type CheckReport } from "./store/maintenance/check.ts";
import type { SerializedProposal } from "./store/queries/proposals.ts";
import type { Result } from "./store/result.ts";
import { openStore, type StoreOptions } from "./store/context.ts";
import { compressTool } from "./tools/compress_tools.ts";
import { exportTool } from "./tools/export_tools.ts";
import { importTool } from "./tools/import_tools.ts";
import * as matching from "./tools/match_tools.ts";
import * as reads from "./tools/read_tools.ts";
import { proposalsTool } from "./tools/plan_tools.ts";
import { decideProposal, type DecisionArgs } from "./tools/proposal_tools.ts";
import { applyTool, batchTool, runTool } from "./tools/registry.ts";
import * as rows from "./tools/row_tools.ts";
import * as schema from "./tools/schema_tools.ts";
import type { Tool, ToolCall } from "./tools/tool.ts";

export { type ErrorCode, KardexError } from "./errors.ts";
export type { Imported } from "./import/import_file.ts";
export type { Where } from "./store/selection/parse_where.ts";
export type { ListResult, Result } from "./store/result.ts";
export type { Row, RowList } from "./store/sheets/rows.ts";
export type { ColumnSpec } from "./store/sheets/column_spec.ts";
export type { CellValue as Value, TypeName } from "./values/mod.ts";

export interface OpenOptions extends StoreOptions {
  /** The author of writes that name none. */
  actor?: string;
  /** Makes every write a proposal. */
  propose?: boolean;
}

export type CallOptions = Pick<ToolCall, "signal" | "progress">;

/** A tool as a method: it takes the tool's arguments and gives its envelope less `ok`, uncut, or throws a `KardexError`. */
export type Method<T> = T extends Tool<infer Input, infer Reply> ? (
    ...args: Record<never, never> extends z.output<Input> ? [args?: z.output<Input>, options?: CallOptions]
      : [args: z.output<Input>, options?: CallOptions]
  ) => Promise<Reply>
  : never;

export class SheetStore implements AsyncDisposable {
  readonly #call: ToolCall;

  private constructor(call: ToolCall) {
    this.#call = call;
  }

  /** `db` is a SQLite file, made if need be, or a `postgres://` URL. */
  static async open(db: string, options: OpenOptions = {}): Promise<SheetStore> {
    const location = resolveLocation(db);
    const database = isPostgresUrl(location) ? undefined : location;
    const store = await openStore(location, options);
    const features = { files: new FileAccess({ directories: "anywhere", database }), variables: {} };
    const { actor = "library", propose = false } = options;
    return new SheetStore({
      store,
      features,
      caller: { actor, requiresApproval: propose, canApprove: !propose },
    });
  }

  readonly listSheets: Method<typeof reads.listSheetsTool> = this.#method(reads.listSheetsTool);
  readonly describeSheet: Method<typeof reads.describeSheetTool> = this.#method(reads.describeSheetTool);
  readonly columnValues: Method<typeof reads.columnValuesTool> = this.#method(reads.columnValuesTool);
  readonly query: Method<typeof reads.queryRowsTool> = this.#method(reads.queryRowsTool);
  readonly countRows: Method<typeof reads.countRowsTool> = this.#method(reads.countRowsTool);
  readonly getRow: Method<typeof reads.getRowTool> = this.#method(reads.getRowTool);
  readonly runSql: Method<typeof reads.runSqlTool> = this.#method(reads.runSqlTool);
  readonly history: Method<typeof reads.historyTool> = this.#method(reads.historyTool);
  readonly resolveSheet: Method<typeof matching.resolveSheetTool> = this.#method(matching.resolveSheetTool);
  readonly resolveValues: Method<typeof matching.resolveValuesTool> = this.#method(
    matching.resolveValuesTool,
  );
  readonly findRows: Method<typeof matching.findRowsTool> = this.#method(matching.findRowsTool);
  readonly findDuplicates: Method<typeof matching.findDuplicatesTool> = this.#method(
    matching.findDuplicatesTool,
  );
  readonly mergeRows: Method<typeof matching.mergeRowsTool> = this.#method(matching.mergeRowsTool);
  readonly createSheet: Method<typeof schema.createSheetTool> = this.#method(schema.createSheetTool);
  readonly addColumn: Method<typeof schema.addColumnTool> = this.#method(schema.addColumnTool);
  readonly updateColumn: Method<typeof schema.updateColumnTool> = this.#method(schema.updateColumnTool);
  readonly annotate: Method<typeof schema.annotateTool> = this.#method(schema.annotateTool);
  readonly saveView: Method<typeof schema.saveViewTool> = this.#method(schema.saveViewTool);
  readonly drop: Method<typeof schema.dropTool> = this.#method(schema.dropTool);
  readonly appendRows: Method<typeof rows.appendRowsTool> = this.#method(rows.appendRowsTool);
  readonly updateRow: Method<typeof rows.updateRowTool> = this.#method(rows.updateRowTool);
  readonly updateRows: Method<typeof rows.updateRowsTool> = this.#method(rows.updateRowsTool);
  readonly deleteRows: Method<typeof rows.deleteRowsTool> = this.#method(rows.deleteRowsTool);
  readonly undo: Method<typeof rows.undoTool> = this.#method(rows.undoTool);
  readonly batch: Method<typeof batchTool> = this.#method(batchTool);
  readonly apply: Method<typeof applyTool> = this.#method(applyTool);
  readonly proposals: Method<typeof proposalsTool> = this.#method(proposalsTool);
  readonly importFile: Method<typeof importTool> = this.#method(importTool);
  readonly exportFile: Method<typeof exportTool> = this.#method(exportTool);
  readonly compressSpreadsheet: Method<typeof compressTool> = this.#method(compressTool);

  /** Approves or rejects a proposal, as `kardex proposals` does. */
  decideProposal(args: DecisionArgs): Promise<Result<SerializedProposal>> {
    return decideProposal(this.#call, args);
  }

  /** Verifies that the log and the rows agree. */
  check(): Promise<CheckReport> {
    return checkDatabase(this.#call);
  }

  close(): Promise<void> {
    return this.#call.store.driver.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #method<Input extends z.ZodObject, Reply extends Result<unknown>>(
    tool: Tool<Input, Reply>,
  ): (args?: z.output<Input>, options?: CallOptions) => Promise<Reply> {
    return (args, options) => runTool({ ...this.#call, ...options }, tool, args);
  }
}
