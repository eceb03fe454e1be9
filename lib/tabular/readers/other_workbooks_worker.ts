/** A Worker that parses one workbook and posts its rows back in chunks. */
import { type ErrorCode, getErrorMessage, KardexError } from "../../errors.ts";
import type { FileFormat } from "../workbook.ts";
import { type ParsedSheet, parseSheets } from "./sheetjs.ts";

/** Each worksheet is sent as one or more chunks of rows. */
export type WorkerMessage = { chunk: ParsedSheet } | {
  failure: [code: ErrorCode, message: string, details: { reason?: string }];
} | "done";

const ROWS_PER_CHUNK = 2000;
const scope = globalThis as unknown as {
  onmessage(event: MessageEvent<[bytes: Uint8Array, format: FileFormat]>): void;
  postMessage(report: WorkerMessage): void;
};

scope.onmessage = ({ data: [bytes, format] }) => {
  try {
    for (const sheet of parseSheets(bytes, format)) {
      for (let index = 0; index === 0 || index < sheet.rows.length; index += ROWS_PER_CHUNK) {
        const rows = sheet.rows.slice(index, index + ROWS_PER_CHUNK);
        scope.postMessage({ chunk: { ...sheet, rows, merges: index === 0 ? sheet.merges : [] } });
      }
    }
    scope.postMessage("done");
  } catch (error) {
    const { code, reason } = error instanceof KardexError
      ? error
      : { code: "validation" as const, reason: "corrupt_file" };
    scope.postMessage({ failure: [code, getErrorMessage(error), { reason }] });
  }
};
