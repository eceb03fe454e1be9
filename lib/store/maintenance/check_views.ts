import { KardexError } from "../../errors.ts";
import { type RequestContext, runRead } from "../context.ts";
import { SelectRunner } from "../sql/runner.ts";
import { openView } from "../sql/views.ts";

export interface ViewFailure {
  /** The view's slug. */
  view: string;
  message: string;
}

/** Runs every saved view, and returns those that fail. A view may use SQL that only its original engine has. */
export async function findFailingViews(request: RequestContext): Promise<ViewFailure[]> {
  const context = await runRead(request, (context) => context);
  const failures: ViewFailure[] = [];
  for (const sheet of context.catalog.views) {
    try {
      const { select } = await openView(context, sheet, sheet.view!);
      await new SelectRunner(context, select).readPage({ offset: 0, limit: 1 });
    } catch (error) {
      if (!(error instanceof KardexError)) throw error;
      failures.push({ view: sheet.slug, message: error.message });
    }
  }
  return failures;
}
