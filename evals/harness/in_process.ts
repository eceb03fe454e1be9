/** Calls tools without a transport, for tests that make thousands of calls or use the driver directly. */
import { FileAccess } from "../../lib/file_access.ts";
import { openStore } from "../../lib/store/context.ts";
import { callTool } from "../../lib/tools/registry.ts";
import type { ToolCall } from "../../lib/tools/tool.ts";
import type { Json } from "./client.ts";
import type { TestEnvironment } from "./environment.ts";

export interface InProcessClient extends ToolCall {
  /** Calls `tool` and returns its envelope. */
  run(tool: string, args?: unknown): Promise<Json>;
}

export async function openInProcess(environment: TestEnvironment): Promise<InProcessClient> {
  const store = await openStore(environment.db);
  environment.cleanup.defer(() => store.driver.close());
  const call = {
    store,
    caller: { actor: "test" },
    features: { files: new FileAccess({ directories: [environment.directory] }), variables: {} },
  };
  return { ...call, run: async (tool, args) => JSON.parse((await callTool(call, tool, args)).text) };
}
