/**
 * Finds subtotals that have no keyword, above or below their members and nested to any depth, as in a pivot table or
 * a list of regions. One such sum may be chance, so the rows are parsed into a tree and the tree is judged as a whole.
 */
import type { GridRow } from "../grid.ts";
import { getCellKind, getCellLabel } from "./cells.ts";
import { getTotalSubject, isGrandTotal, type TotalKeyword } from "./keywords.ts";
import { getRowLabel } from "./row_label.ts";
import { getRoundingTolerance, RunningSums, type SumMatch } from "./sums.ts";
import type { TableProfile } from "./table_profile.ts";

/** How a table arranges its subtotals. */
interface Layout {
  /** The index in `TableProfile.amounts` of the column that adds up. */
  amountIndex: number;
  /** Subtotals precede their members. */
  isLeading: boolean;
  /** Subtotals have a keyword or a blank descriptor, so no other row is tested. */
  isMarked: boolean;
  /** A row that repeats its neighbour's amount may be the subtotal of that single member. */
  mergesCopies: boolean;
}

export interface Hierarchy {
  layout: Layout;
  /** Every analysed row is in a group, so the rows after them are expected to be in groups too. */
  isComplete: boolean;
  /** The subtotals may be records, and are imported with a warning. */
  isUncertain: boolean;
  subtotals: Set<GridRow>;
  /** For each member, the names of its groups, outermost first. All paths have the same length. */
  paths: Map<GridRow, string[]>;
  /** The worksheet index of the last row of the last group. */
  lastIndex: number;
}

interface Item {
  row: GridRow;
  amounts: (number | undefined)[];
  keyword: TotalKeyword | undefined;
  isMarked: boolean;
  /** The row's first date, or "". A row with another date than its members is a record, such as a card payment. */
  date: string;
}

interface Node {
  item: Item;
  amount: number;
  /** Empty for a record. */
  children: Node[];
}

export interface HierarchyOptions {
  /** More rows follow those that are given. */
  isTruncated: boolean;
  isPlain: boolean;
  /** The hierarchy of the rows above. */
  previous?: Hierarchy;
}

const MAX_TESTED_COLUMNS = 4;
/** The matching digits from which one sum counts as distinctive. */
const DISTINCTIVE_EVIDENCE = 2;
/** The evidence that a plain list needs in all, since it may price a suit at the sum of its jacket and trousers. */
const CONCLUSIVE_EVIDENCE = 8;
/** The digits by which the evidence for an isolated group must exceed the number of sums that were tested. */
const ISOLATED_GROUP_MARGIN = 3;

/** Returns the groups that start at the first of `rows`, or else any that are too exact to be chance. */
export function findHierarchy(
  profile: TableProfile,
  rows: readonly GridRow[],
  options: HierarchyOptions,
): Hierarchy | undefined {
  if (profile.descriptors.length === 0 || profile.amounts.length === 0) return undefined;
  const items = readItems(profile, rows);
  const isTruncated = options.isTruncated && items.length === rows.length;
  const { previous } = options;
  if (previous?.isComplete) {
    const roots = takeLeadingGroups(buildForest(items, previous.layout));
    return roots.length > 0 ? { ...previous, ...describeGroups(profile, roots) } : undefined;
  }

  let fallback: Hierarchy | undefined;
  for (const layout of listLayouts(profile, items)) {
    const forest = buildForest(items, layout);
    const roots = takeLeadingGroups(forest);
    const rest = forest.slice(roots.length);
    const isComplete = rest.length === 0 || (isTruncated && listNodes(roots).length * 2 > items.length) ||
      (rest.length === 1 && rest[0].item.keyword !== undefined) ||
      (layout.isMarked && !layout.isLeading && !rest.some(isGroup));
    const isUncertain = isComplete ? classifyForest(profile, roots, layout, options.isPlain) : undefined;
    if (isUncertain !== undefined) {
      return { layout, isComplete, isUncertain, ...describeGroups(profile, roots) };
    }

    const isolated = fallback ? [] : findIsolatedGroups(profile, forest, 2 * Math.log10(items.length));
    if (isolated.length > 0 && !isCrossClassified(profile, isolated)) {
      fallback = { layout, isComplete: false, isUncertain: false, ...describeGroups(profile, isolated) };
    }
  }
  return fallback;
}

/** Reads `rows` up to the first that is not a record, or through the first later one that is labelled as a total. */
function readItems(profile: TableProfile, rows: readonly GridRow[]): Item[] {
  const items: Item[] = [];
  const dateColumns = profile.descriptors.filter((column) => profile.kinds[column] === "date");
  for (const row of rows) {
    if (!profile.matchesTypes(row)) break;
    const { keyword, otherDescriptors, filledDescriptors, isInTypedColumn } = getRowLabel(row, profile);
    items.push({
      row,
      amounts: profile.getAmounts(row),
      keyword,
      isMarked: keyword !== undefined || isInTypedColumn ||
        filledDescriptors.length < otherDescriptors.length,
      date: getCellLabel(
        dateColumns.map((column) => row.cells[column]).find((cell) => getCellKind(cell) === "date"),
      ),
    });
    if (isGrandTotal(keyword) && items.length > 1) break;
  }
  return items;
}

function* listLayouts(profile: TableProfile, items: readonly Item[]): Iterable<Layout> {
  const modes = [
    ...items.some((item) => item.isMarked) ? [{ isMarked: true, mergesCopies: false }] : [],
    { isMarked: false, mergesCopies: true },
    { isMarked: false, mergesCopies: false },
  ];
  for (const mode of modes) {
    for (const amountIndex of profile.amounts.slice(0, MAX_TESTED_COLUMNS).keys()) {
      for (const isLeading of [true, false]) yield { ...mode, amountIndex, isLeading };
    }
  }
}

/** A shift-reduce parse, from the members towards their subtotals. Returns the roots in the order of the rows. */
function buildForest(
  items: readonly Item[],
  { amountIndex, isLeading, isMarked, mergesCopies }: Layout,
): Node[] {
  const hasNegatives = items.some(({ amounts }) => amounts[amountIndex]! < 0);
  let stack: Node[] = [];
  for (const item of isLeading ? items.toReversed() : items) {
    const node: Node = { item, amount: item.amounts[amountIndex] ?? 0, children: [] };
    if (isMarked ? item.isMarked && item.amounts[amountIndex] !== undefined : node.amount !== 0) {
      const plainCount = countMembers(stack, node, { isMarked, hasNegatives, mergesCopies: false });
      const mergedCount = mergesCopies
        ? countMembers(stack, node, { isMarked, hasNegatives, mergesCopies })
        : 0;
      const members = stack.splice(stack.length - Math.max(plainCount, mergedCount));
      node.children = mergedCount > plainCount ? mergeCopies(members) : members;
    }
    stack.push(node);
  }
  if (mergesCopies) stack = mergeCopies(stack);

  // A grand total may be on the other side of its members than the subtotals are.
  const [first, ...others] = stack;
  const sum = others.reduce((total, { amount }) => total + amount, 0);
  if (
    others.length > 1 && others.every(isGroup) && !isGroup(first) &&
    equalsSum(first.amount, sum, others.length)
  ) {
    return [{ ...first, children: others }];
  }
  return isLeading ? stack.toReversed() : stack;
}

/** Counts the nodes at the top of `stack` that add up to `parent`, with any zeros next to them. Returns 0 if none do. */
function countMembers(
  stack: readonly Node[],
  { amount, item }: Node,
  { isMarked, hasNegatives, mergesCopies }: {
    isMarked: boolean;
    hasNegatives: boolean;
    mergesCopies: boolean;
  },
): number {
  let [sum, termCount, memberCount] = [0, 0, 0];
  for (let index = stack.length - 1; index >= 0; index--) {
    const node = stack[index];
    if (item.date !== "" && node.item.date !== "" && node.item.date !== item.date) break;
    const isCopy = mergesCopies && index + 1 < stack.length && isCopyOf(stack[index + 1], node);
    if (memberCount > 0 && !isCopy && (node.amount !== 0 || isGroup(node))) break;
    if (!isCopy && node.amount !== 0) {
      sum += node.amount;
      termCount++;
    }
    if ((isMarked || termCount > 1) && equalsSum(amount, sum, termCount)) memberCount = stack.length - index;
    else if (!hasNegatives && sum > amount) break;
  }
  return memberCount;
}

/** Makes each of `nodes` that repeats the amount of the one before it the subtotal of that single member. */
function mergeCopies(nodes: readonly Node[]): Node[] {
  const merged: Node[] = [];
  for (const node of nodes) {
    const isSubtotal = merged.length > 0 && isCopyOf(node, merged.at(-1)!);
    merged.push(isSubtotal ? { ...node, children: [merged.pop()!] } : node);
  }
  return merged;
}

function isCopyOf(node: Node, member: Node): boolean {
  return node.amount !== 0 && node.amount === member.amount && !isGroup(node);
}

/** Amounts may have been rounded to whole numbers or cents, but only large ones are allowed that error. */
function equalsSum(amount: number, sum: number, termCount: number): boolean {
  const error = Math.abs(amount - sum);
  if (amount === 0) return error < 1e-9;
  return error <= Math.abs(amount) * 1e-4 &&
    error <=
      getRoundingTolerance(amount, termCount, Number.isInteger(amount) && Number.isInteger(sum) ? 1 : 0.01);
}

/** Classifies `roots`, which cover all rows. Returns undefined if they may be chance, and otherwise `isUncertain`. */
function classifyForest(
  profile: TableProfile,
  roots: Node[],
  layout: Layout,
  isPlain: boolean,
): boolean | undefined {
  const grandTotal = roots.length === 1 ? roots[0] : undefined;
  const groups = listNodes(grandTotal?.children ?? roots).filter((node) =>
    isGroup(node) && node.amount !== 0
  );
  const matches = groups.map((group) => matchChildren(profile, group)).filter(({ termCount }) =>
    termCount > 1
  );
  // A single term is matched by any constant column, such as a year, so the other columns must add up too.
  const hasWeakGroup = groups.some((group) => {
    const { termCount, columnCount } = matchChildren(profile, group);
    return termCount < 2 && columnCount * 2 <= group.item.amounts.filter(Boolean).length;
  });
  if (groups.length < 2 || hasWeakGroup) return undefined;
  if (layout.isMarked) {
    const members = listNodes(roots).filter((node) => !isGroup(node));
    const isMarkDistinctive = members.filter(({ item }) => item.isMarked).length * 2 < members.length;
    const addsUp = matches.length > 0 || new Set(groups.map(({ amount }) => amount)).size > 2;
    return isMarkDistinctive && addsUp ? false : undefined;
  }

  const hasGrandTotal = grandTotal?.children.every(isGroup) &&
    matches.length > (isGrandTotal(grandTotal.item.keyword) ? 0 : 1);
  // One price may be twice another without being a sum.
  const distinctive = groups.filter((group) =>
    new Set(group.children.map(({ amount }) => amount)).size > 1 &&
    matchChildren(profile, group).evidence >= DISTINCTIVE_EVIDENCE
  );
  const evidence = matches.reduce((sum, match) => sum + match.evidence + match.termCount - 2, 0);
  // Equal neighbours are common, so they must be the exception among the groups.
  if (!hasGrandTotal && (distinctive.length < 2 || matches.length * 2 < groups.length)) return undefined;
  const isTrailingSum = !layout.isLeading && groups.every(({ children }) => children.length > 2);
  if (!isTrailingSum && isCrossClassified(profile, groups)) return true;
  return isPlain && !hasGrandTotal && evidence < CONCLUSIVE_EVIDENCE && !haveCommonCaption(profile, groups);
}

/** Returns the outermost groups among `nodes` whose evidence exceeds `chanceDigits` by a wide margin. */
function findIsolatedGroups(profile: TableProfile, nodes: readonly Node[], chanceDigits: number): Node[] {
  return nodes.filter(isGroup).flatMap((node) => {
    const { evidence, columnCount, termCount } = matchChildren(profile, node);
    const isProven = termCount > 2 && evidence >= chanceDigits + ISOLATED_GROUP_MARGIN &&
      columnCount * 2 > node.item.amounts.filter(Boolean).length;
    return isProven ? [node] : findIsolatedGroups(profile, node.children, chanceDigits);
  });
}

/** Whether `groups` repeat one list of labels, such as Gross over Net and Tax for each month. Those are records. */
function isCrossClassified({ descriptors }: TableProfile, groups: readonly Node[]): boolean {
  return groups.length > 1 && descriptors.some((column) => {
    const lists = groups.map((group) =>
      listNodes([group]).map(({ item }) => getCellLabel(item.row.cells[column]))
    );
    return new Set(lists[0]).size > 1 && !lists[0].includes("") && new Set(lists.map(String)).size === 1;
  });
}

/** Whether all `groups` have one label that none of their members has, as they do with a foreign word for "total". */
function haveCommonCaption({ descriptors }: TableProfile, groups: readonly Node[]): boolean {
  return descriptors.some((column) => {
    const getLabel = ({ item }: Node): string => getCellLabel(item.row.cells[column]);
    const caption = getLabel(groups[0]);
    return groups.every((group) =>
      getLabel(group) === caption && group.children.every((child) => getLabel(child) !== caption)
    );
  });
}

function matchChildren(profile: TableProfile, { item, children }: Node): SumMatch {
  return children.reduce((sums, child) => sums.add(child.item.row), new RunningSums(profile)).match(item.row);
}

function describeGroups(
  profile: TableProfile,
  roots: Node[],
): Pick<Hierarchy, "subtotals" | "paths" | "lastIndex"> {
  const nodes = listNodes(roots);
  const names = new Map(nodes.filter(isGroup).map((group) => [group, getGroupName(profile, group)]));
  // A caption that every subtotal has, such as "Week", names no group.
  const hasNames = names.size === 1 || new Set([...names.values()].filter(Boolean)).size > 1;
  const paths = new Map<GridRow, string[]>();
  const visit = (node: Node, path: string[]): void => {
    if (!isGroup(node)) return void paths.set(node.item.row, path);
    const name = hasNames && names.get(node);
    const childPath = name ? [...path, name] : [...path];
    for (const child of node.children) visit(child, childPath);
  };
  for (const root of roots) visit(root, []);
  const depth = paths.values().reduce((maximum, path) => Math.max(maximum, path.length), 0);
  for (const path of paths.values()) while (path.length < depth) path.push("");
  return {
    subtotals: new Set(names.keys().map(({ item }) => item.row)),
    paths,
    lastIndex: Math.max(...nodes.map(({ item }) => item.row.index)),
  };
}

/** Returns "" if the group has no name, or if its members have that name already. */
function getGroupName(
  { descriptors, kinds }: TableProfile,
  { item: { row, keyword }, children }: Node,
): string {
  if (isGrandTotal(keyword)) return "";
  const filled = descriptors.filter((column) => row.cells[column] !== undefined);
  const column = filled.find((column) => kinds[column] === "text") ?? filled[0] ??
    row.cells.findIndex((cell) => typeof cell === "string" && getCellKind(cell) === "text");
  const name = getTotalSubject(getCellLabel(row.cells[column]));
  return children.every(({ item }) => getCellLabel(item.row.cells[column]) === name) ? "" : name;
}

function takeLeadingGroups(nodes: Node[]): Node[] {
  const end = nodes.findIndex((node) => !isGroup(node));
  return end < 0 ? nodes : nodes.slice(0, end);
}

function listNodes(roots: readonly Node[]): Node[] {
  const nodes = [...roots];
  for (const { children } of nodes) nodes.push(...children);
  return nodes;
}

function isGroup({ children }: Node): boolean {
  return children.length > 0;
}
