/** Arguments that several tools share. Each advertises one plain type, since some providers refuse unions. */
import * as z from "zod";
import type { Where } from "../store/selection/parse_where.ts";
import type { PointInTime } from "../store/changelog/point_in_time.ts";
import type { Pivot } from "../store/catalog/view.ts";
import { isPlainObject } from "../values/parsing/json.ts";

/** An object with any keys, which is not copied. */
export const anyObject: z.ZodType<Record<string, unknown>> = z
  .custom<Record<string, unknown>>(isPlainObject, { params: { expected: "object" } })
  .meta({ type: "object" });

export const where: z.ZodOptional<z.ZodType<Where>> = z
  .custom<Where>((value) => typeof value === "string" || (typeof value === "object" && value !== null), {
    params: { expected: "object" },
  })
  .meta({ type: "object" })
  .optional();

export const pointInTime: z.ZodOptional<z.ZodType<PointInTime>> = z
  .custom<PointInTime>(
    (value) => typeof value === "string" || (Number.isSafeInteger(value) && value as number >= 0),
    {
      params: { expected: "string" },
    },
  )
  .meta({ type: "string" })
  .optional();

export const sqlParams: z.ZodOptional<z.ZodType<readonly unknown[] | Record<string, unknown>>> = z
  .custom<readonly unknown[] | Record<string, unknown>>(
    (value) => Array.isArray(value) || isPlainObject(value),
    { params: { expected: "object" } },
  )
  .meta({ type: "object" })
  .optional();

export const sheet: z.ZodString = z.string();
export const text: z.ZodOptional<z.ZodString> = z.string().optional();
export const flag: z.ZodOptional<z.ZodBoolean> = z.boolean().optional();
export const names: z.ZodOptional<z.ZodArray<z.ZodString>> = z.array(z.string()).optional();
export const count: z.ZodOptional<z.ZodInt> = z.int().min(0).optional();
export const limit: z.ZodOptional<z.ZodInt> = z.int().min(1).optional();

export const pivot: z.ZodOptional<z.ZodType<Pivot>> = z
  .strictObject({ rows: z.array(z.string()), column: z.string(), value: z.string() })
  .optional();

export const paging = { limit, offset: count };
export const writeArguments = { actor: text, idempotency_key: text };

/** The `_meta` of a tool whose row list a host may show as a grid. */
export const ROWS_APP = { ui: { resourceUri: "ui://kardex/rows" } };
