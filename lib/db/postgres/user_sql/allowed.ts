/** The allowlists for callers' SQL. No entry reads the catalog, a file or a setting, takes a lock or runs other SQL. */
import { parseWordSet } from "../../user_sql/tokens.ts";

/** Kinds of node in the parse tree. */
export const ALLOWED_NODES: ReadonlySet<string> = parseWordSet(`
  SelectStmt ResTarget ColumnRef A_Star A_Const A_Expr A_ArrayExpr A_Indirection A_Indices BoolExpr NullTest
  BooleanTest CaseExpr CaseWhen CoalesceExpr MinMaxExpr RowExpr SubLink TypeCast CollateClause FuncCall NamedArgExpr
  SQLValueFunction SortBy WindowDef GroupingSet GroupingFunc CommonTableExpr RangeVar RangeSubselect RangeFunction
  JoinExpr List String Integer Float Boolean`);

export const ALLOWED_TYPES: ReadonlySet<string> = parseWordSet(`
  _c_text text varchar bpchar bool int2 int4 int8 float4 float8 numeric date time timetz timestamp timestamptz interval
  json jsonb`);

/** The names of the result columns of the allowed set-returning functions. */
export const FUNCTION_COLUMNS: ReadonlySet<string> = parseWordSet("key value ordinality");

export const ALLOWED_FUNCTIONS: ReadonlySet<string> = parseWordSet(`
  norm group_concat median percentile datetime days_between add_days year quarter month week day
  _exact _instant _integer _percentile_input _round _substr _sum

  count avg min max array_agg string_agg bool_and bool_or every bit_and bit_or stddev stddev_pop stddev_samp
  variance var_pop var_samp corr covar_pop covar_samp regr_slope regr_intercept regr_r2 percentile_cont
  percentile_disc mode
  row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value

  abs ceil ceiling floor trunc sign mod div gcd lcm pow power sqrt cbrt exp ln log log10 pi random width_bucket
  sin cos tan asin acos atan atan2 sinh cosh tanh degrees radians

  length char_length character_length octet_length lower upper initcap btrim ltrim rtrim lpad rpad left right
  substring position strpos overlay replace translate reverse repeat concat concat_ws format split_part starts_with
  ascii chr md5 to_hex to_char to_number normalize is_normalized like_escape similar_to_escape regexp_count
  regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table
  regexp_substr string_to_array string_to_table

  now date age extract date_part date_trunc date_bin make_date make_time make_timestamp make_interval to_date
  to_timestamp timezone overlaps isfinite justify_days justify_hours justify_interval

  generate_series unnest cardinality array_length array_position array_to_string array_append array_cat array_remove
  num_nulls num_nonnulls

  to_json to_jsonb row_to_json json_agg jsonb_agg json_object_agg jsonb_object_agg json_build_array jsonb_build_array
  json_build_object jsonb_build_object json_array_length jsonb_array_length json_array_elements jsonb_array_elements
  json_array_elements_text jsonb_array_elements_text json_each jsonb_each json_each_text jsonb_each_text
  json_extract_path jsonb_extract_path json_extract_path_text jsonb_extract_path_text json_object_keys
  jsonb_object_keys json_typeof jsonb_typeof jsonb_exists jsonb_set jsonb_strip_nulls jsonb_path_exists
  jsonb_path_query jsonb_path_query_array jsonb_path_query_first`);
