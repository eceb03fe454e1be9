/** The rules that must hold when an operation commits. An operation may break them temporarily, as a swap of two keys does. */
import type { Operation } from "../operation.ts";
import { enforceChecks } from "./checks.ts";
import { enforceDependents } from "./dependents.ts";
import { enforceForeignKeys } from "./foreign_keys.ts";
import { enforceRequired } from "./required.ts";
import { enforceUniqueKeys } from "./unique_keys.ts";
import { enforceViewNesting } from "./views.ts";

/** Checks what `operation.touched` records, and throws a `KardexError` for the first violation. */
type Constraint = (operation: Operation) => Promise<void> | void;

/** Checks come last, since their lookups and rollups rely on all the others. */
const CONSTRAINTS: readonly Constraint[] = [
  enforceViewNesting,
  enforceDependents,
  enforceRequired,
  enforceForeignKeys,
  enforceUniqueKeys,
  enforceChecks,
];

export async function enforceConstraints(operation: Operation): Promise<void> {
  for (const enforce of CONSTRAINTS) await enforce(operation);
}
