import { findUnusedName } from "../catalog/identifiers.ts";

/**
 * Returns a function that makes each result column's name usable as a column of a table: short enough for PostgreSQL,
 * and different, ignoring case, from the names that it returned before.
 */
export function createNameAllocator(): (name: string) => string {
  const usedNames = new Set<string>();
  return (name) => {
    const unusedName = findUnusedName(name, { has: (candidate) => usedNames.has(candidate.toLowerCase()) });
    usedNames.add(unusedName.toLowerCase());
    return unusedName;
  };
}
