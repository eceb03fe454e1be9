import { KardexError } from "../../errors.ts";

/** The schema was dropped, and perhaps created again, so everything that the store has cached is invalid. */
export class WorkspaceReplacedError extends KardexError {
  constructor(schema: string) {
    super(
      "unavailable",
      `The schema ${schema} was removed or replaced while kardex had it open. Nothing was written. Restart kardex.`,
      { reason: "workspace_replaced" },
    );
  }
}
