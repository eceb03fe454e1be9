/** The operators of `where`, in the groups that column types support. */
export const EQUALITY_OPERATORS = ["eq", "ne", "in", "not_in", "is_null", "is_not_null"] as const;
export const ORDER_OPERATORS = ["gt", "gte", "lt", "lte"] as const;
export const TEXT_OPERATORS = ["contains", "starts_with", "like", "normalized_eq", "fuzzy"] as const;
export const LIST_OPERATORS = ["has_any", "has_all"] as const;

export const OPERATORS = [
  ...EQUALITY_OPERATORS,
  ...ORDER_OPERATORS,
  ...TEXT_OPERATORS,
  ...LIST_OPERATORS,
] as const;
export type Operator = (typeof OPERATORS)[number];

/** A filter menu's operators for a type with a numeric axis. */
export const RANGE_MENU_OPERATORS = ["eq", "ne", "gte", "lte", "gt", "lt"] as const;
