import type { z } from "zod";
import type { FileAccess } from "../file_access.ts";
import type { Result } from "../store/result.ts";
import type { RequestContext } from "../store/context.ts";
import type { Command, WriteArgs } from "../store/transaction/command.ts";
import { runCommand } from "../store/transaction/runner.ts";

/** What tools need from the process, apart from the store. */
export interface ToolDependencies {
  files: FileAccess;
  /** The environment variables that kardex reads. Real ones override those of the env file. */
  variables: Readonly<Record<string, string | undefined>>;
  /** Tools that exist only with a config or a mirror. */
  extraTools?: readonly Tool[];
  /** The names in `--tools`, with or without the `kardex_` prefix. Any other tool is absent. */
  allowedTools?: readonly string[];
}

export interface ToolCall extends RequestContext {
  readonly features: ToolDependencies;
}

/** One tool. MCP, `kardex call`, the library, read-only mode and the reference all derive from these. */
export interface Tool<
  Input extends z.ZodObject = z.ZodObject,
  Reply extends Result<unknown> = Result<unknown>,
> {
  name: string;
  /** When to use it, and what to do with each outcome. */
  description: string;
  input: Input;
  /** "adds" only inserts; "changes" may overwrite or delete. */
  effect: "reads" | "adds" | "changes";
  /** Whether a second, identical call has no further effect. It is implied for reads. */
  idempotent?: boolean;
  /** For a tool that may write a file but never the database. */
  worksReadOnly?: boolean;
  /** For a tool that reaches a service outside kardex. */
  openWorld?: boolean;
  /** The property of `data` that holds the list which `offset` pages, unless `data` is that list. */
  list?: string;
  /** MCP's `_meta` for the tool. */
  meta?: Record<string, unknown>;
  /** If absent, the tool is always available. */
  isAvailable?(features: ToolDependencies): boolean;
  /** Returns the command that a call with `args` runs. A batch, a plan and a proposal run it without calling `run`. */
  loadCommand?(call: ToolCall, args: z.output<Input>): Promise<Command>;
  run(call: ToolCall, args: z.output<Input>): Promise<Reply>;
}

/** Defines a tool that runs one command. A function as `command` can load it on demand, or build it for the call. */
export function defineCommandTool<
  Input extends z.ZodObject,
  Args extends WriteArgs,
  Reply extends Result<unknown>,
  Prepared,
>(
  { command, ...tool }: Omit<Tool<Input, Reply>, "run" | "loadCommand"> & {
    input: z.ZodType<NoInfer<Args>>;
    command:
      | Command<Args, Reply, Prepared>
      | ((call: ToolCall, args: z.output<Input>) => Promise<Command<Args, Reply, Prepared>>);
  },
): Tool<Input, Reply> {
  const loadCommand = async (
    call: ToolCall,
    args: z.output<Input>,
  ): Promise<Command<Args, Reply, Prepared>> =>
    typeof command === "function" ? await command(call, args) : command;
  return {
    ...tool,
    loadCommand,
    run: async (call, args) => await runCommand(call, await loadCommand(call, args), args as unknown as Args),
  };
}

export function defineTool<Input extends z.ZodObject, Reply extends Result<unknown>>(
  tool: Tool<Input, Reply>,
): Tool<Input, Reply> {
  return tool;
}
