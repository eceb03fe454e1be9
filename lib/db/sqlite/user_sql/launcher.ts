/** The only code that may start a program. It starts children and relays lines; no message affects a child's arguments. */
import { getEntryUrl } from "../../../entries.ts";
import { getFileSystemRoots } from "../../../permissions.ts";
import { CHILD_ARGUMENT, CHILD_ENV_VARIABLES, type LauncherCommand, type LauncherEvent } from "./protocol.ts";

const scope = self as unknown as {
  name: string;
  onmessage(event: MessageEvent<LauncherCommand>): void;
  postMessage(event: LauncherEvent): void;
};
const children = new Map<
  number,
  { process: Deno.ChildProcess; input: WritableStreamDefaultWriter<Uint8Array> }
>();
const encoder = new TextEncoder();

scope.onmessage = ({ data: command }) => {
  const { child } = command;
  try {
    if ("line" in command) {
      if (!children.has(child)) startChild(child);
      // A failed write means that the child has ended, which `relayOutput` reports.
      children.get(child)?.input.write(encoder.encode(`${command.line}\n`)).catch(() => {});
    } else if (children.has(child)) children.get(child)?.process.kill("SIGKILL");
    else scope.postMessage({ child, ended: "it had ended" });
  } catch (error) {
    scope.postMessage({ child, ended: String(error) });
  }
};

function startChild(child: number): void {
  const denoRun = [
    "run",
    "--no-config",
    "--no-prompt",
    `--allow-read=${getFileSystemRoots()}`,
    getEntryUrl("child").href,
  ];
  const process = new Deno.Command(Deno.execPath(), {
    args: [...(Deno.build.standalone ? [CHILD_ARGUMENT] : denoRun), scope.name],
    clearEnv: true,
    env: { ...getInheritedVariables(), DENO_NO_UPDATE_CHECK: "1" },
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  children.set(child, { process, input: process.stdin.getWriter() });
  relayOutput(child, process);
}

/** Skips the variables that this process may not read, since a program that uses the library need not grant them. */
function getInheritedVariables(): Record<string, string> {
  const definedVariables = CHILD_ENV_VARIABLES.filter((variable) =>
    Deno.permissions.querySync({ name: "env", variable }).state === "granted" && Deno.env.has(variable)
  );
  return Object.fromEntries(definedVariables.map((variable) => [variable, Deno.env.get(variable) as string]));
}

async function relayOutput(child: number, process: Deno.ChildProcess): Promise<void> {
  const decoder = new TextDecoder();
  let line = "";
  // A child handles one request at a time, so a line always ends at the end of a chunk.
  for await (const chunk of process.stdout) {
    line += decoder.decode(chunk, { stream: true });
    if (chunk.at(-1) !== 0x0a) continue;
    scope.postMessage({ child, line });
    line = "";
  }
  const { code, signal } = await process.status;
  children.delete(child);
  scope.postMessage({
    child,
    ended: `its process ended with ${signal ?? `status ${code}`}, probably at the limit of 1 GB of memory`,
  });
}
