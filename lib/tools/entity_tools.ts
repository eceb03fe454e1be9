/** Tools listed when a config file is set. */
import * as z from "zod";
import type { Entity } from "../entities/config.ts";
import { Records } from "../entities/records.ts";
import { anyObject, paging, where, writeArguments } from "./fields.ts";
import { defineCommandTool, defineTool, type Tool } from "./tool.ts";

const entity = z.string();
const id = z
  .custom<string | number | boolean>((value) => ["string", "number", "boolean"].includes(typeof value), {
    params: { expected: "string" },
  })
  .meta({ type: "string" });

export function createEntityTools(entities: readonly Entity[]): Tool[] {
  const records = new Records(entities);
  return [
    defineTool({
      name: "list_entities",
      description:
        "The entities that the config declares, with their fields, types and primary keys. Call it before the record " +
        "tools. Each is also a sheet, named by its tableName, for history, undo and SQL.",
      input: z.strictObject(paging),
      effect: "reads",
      run: (call, args) => records.list(call, args),
    }),
    defineCommandTool({
      name: "create_record",
      description:
        'Stores one record. data is {"field":value} with every field that is not nullable; the primary key may come as id. ' +
        "Dates are ISO 8601. A key that exists is a conflict.",
      input: z.strictObject({ entity, id: id.optional(), data: anyObject, ...writeArguments }),
      effect: "adds",
      command: records.createCommand,
    }),
    defineTool({
      name: "find_records",
      description:
        'Records that match where, such as {"role":"admin","age":{"gte":18}}; operators are eq, ne, gt, gte, lt, lte, in, ' +
        'nin and like. orderBy is {"age":"desc"}. limit is 50 by default, at most 500.',
      input: z.strictObject({ entity, where, orderBy: anyObject.optional(), ...paging }),
      effect: "reads",
      run: (call, args) => records.find(call, args),
    }),
    defineTool({
      name: "get_record",
      description: "One record, by its primary key exactly as stored.",
      input: z.strictObject({ entity, id }),
      effect: "reads",
      run: (call, args) => records.get(call, args),
    }),
    defineCommandTool({
      name: "update_record",
      description:
        "Sets the fields in data on the record with this primary key, and leaves the others; null empties a nullable one. " +
        "The primary key never changes.",
      input: z.strictObject({ entity, id, data: anyObject, ...writeArguments }),
      effect: "changes",
      idempotent: true,
      command: records.updateCommand,
    }),
    defineCommandTool({
      name: "delete_record",
      description:
        "Deletes the record with this primary key, and returns it. kardex_undo with its op brings it back.",
      input: z.strictObject({ entity, id, ...writeArguments }),
      effect: "changes",
      idempotent: true,
      command: records.deleteCommand,
    }),
  ];
}
