import { formatValue, formatValueList } from "../../errors.ts";
import type { Candidate, Resolution } from "../../match/resolution.ts";
import { normalize } from "../../match/normalize.ts";
import { resolveAmong } from "../../match/suggest.ts";
import { createResult, type Result } from "../result.ts";
import type { Sheet } from "../catalog/sheet.ts";
import { type RequestContext, runRead } from "../context.ts";
import { getSheetNames, getVisibleSheetsAndViews, matchNames } from "../sheets/sheet_context.ts";
import { type SheetSummary, summarizeSheets } from "./list_sheets.ts";

export interface SheetResolution {
  status: Resolution["status"];
  /** The sheet's name. */
  match: string | null;
  candidates: (Omit<Candidate, "rows"> & SheetSummary)[];
}

export function resolveSheet(
  request: RequestContext,
  args: { query: string },
): Promise<Result<SheetResolution>> {
  return runRead(request, async (context) => {
    const sheets = getVisibleSheetsAndViews(context);
    // Variants of one sheet's name are removed, because they would tie with each other.
    const sheetsByName = new Map(
      sheets.flatMap((sheet) => getDistinctNames(sheet).map((name): [string, Sheet] => [name, sheet])),
    );
    const resolution = resolveAmong(args.query, sheetsByName.keys());
    // Candidates are set in ascending order of score, so each sheet keeps its best.
    const ranked = new Map<Sheet, Candidate>();
    for (const candidate of resolution.candidates.toReversed()) {
      ranked.set(sheetsByName.get(candidate.value) as Sheet, candidate);
    }
    const named = matchNames(sheets, args.query, getSheetNames);
    if (named.length === 1) {
      ranked.set(named[0], {
        value: named[0].name,
        score: 1,
        tier: ranked.get(named[0])?.tier ?? "exact",
        rows: 0,
      });
    }

    const found = [...ranked].sort(([, a], [, b]) => b.score - a.score);
    const summaries = await summarizeSheets(context, found.map(([sheet]) => sheet));
    const candidates = found.map(([sheet, candidate], index) => ({
      ...candidate,
      value: sheet.name,
      ...summaries[index],
    }));
    // A tie between one sheet's name and its alias is not ambiguous, so the better one is resolved alone.
    const isSelfTie = resolution.status === "ambiguous" && candidates.length === 1;
    const finalResolution = isSelfTie
      ? resolveAmong(args.query, [resolution.candidates[0].value])
      : resolution;
    const status = named.length === 1 ? "exact" : finalResolution.status;
    const match = status === "exact" || status === "unique_fuzzy" ? candidates[0] : undefined;

    const warnings = match && match.status !== "active"
      ? [`Sheet ${formatValue(match.name)} is ${match.status}.`]
      : [];
    if (match?.looks_like) {
      warnings.push(`Sheet ${formatValue(match.name)} looks like ${formatValueList(match.looks_like)}.`);
    }
    return createResult({ status, match: match?.name ?? null, candidates }, warnings);
  });
}

function getDistinctNames(sheet: Sheet): string[] {
  return [
    ...new Map([sheet.slug, ...sheet.aliases, sheet.name].map((name) => [normalize(name), name])).values(),
  ];
}
