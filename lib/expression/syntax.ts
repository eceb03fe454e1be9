/** The syntax tree. Every `start` is an index into the expression's text. */

/** One identifier, with its span in the text. */
export interface Name {
  text: string;
  start: number;
  end: number;
}

export interface PathNode {
  kind: "path";
  start: number;
  /** `vendor.region` has two names. */
  names: Name[];
}

export interface CallNode {
  kind: "call";
  start: number;
  /** In lower case. */
  name: string;
  /** Empty for `count(*)`. */
  args: SyntaxNode[];
  isDistinct: boolean;
  filter?: SyntaxNode;
  /** The `references` column that a rollup follows. */
  via?: Name;
}

export interface OperatorNode {
  kind: "operator";
  start: number;
  /** In lower case. `negate` is the unary minus. `in` and `between` have more than two operands. */
  operator: string;
  operands: SyntaxNode[];
}

export interface CaseNode {
  kind: "case";
  start: number;
  /** The `x` of `CASE x WHEN …`. */
  subject?: SyntaxNode;
  branches: { condition: SyntaxNode; result: SyntaxNode }[];
  fallback?: SyntaxNode;
}

export type SyntaxNode =
  | { kind: "numeral" | "string"; start: number; text: string }
  | { kind: "constant"; start: number; value: boolean | null }
  | { kind: "cast"; start: number; operand: SyntaxNode; typeName: Name }
  | PathNode
  | CallNode
  | OperatorNode
  | CaseNode;

/** Returns the paths in `node`, in the order of the text. */
export function listPaths(node: SyntaxNode | undefined): PathNode[] {
  switch (node?.kind) {
    case "path":
      return [node];
    case "cast":
      return listPaths(node.operand);
    case "call":
      return [...node.args, node.filter].flatMap(listPaths);
    case "operator":
      return node.operands.flatMap(listPaths);
    case "case":
      return [
        node.subject,
        ...node.branches.flatMap(({ condition, result }) => [condition, result]),
        node.fallback,
      ]
        .flatMap(listPaths);
    default:
      return [];
  }
}
