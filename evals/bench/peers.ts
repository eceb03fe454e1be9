/** The programs that kardex is measured against, installed on first use under .build/ or in KARDEX_PEERS. */
import { join } from "node:path";
import { ROOT } from "../../.scripts/bundle.ts";
import { tryStat } from "../../lib/paths.ts";

const DIRECTORY = Deno.env.get("KARDEX_PEERS") ?? join(ROOT, ".build", "peers");
/** Without a version, the solver may pair the newest libsqlite with a years-old `sqlite3`. */
const CONDA_PACKAGES = ["nodejs=26", "python=3.12", "rapidfuzz", "openpyxl", "sqlite=3.53"];
const NPM_PACKAGES = ["@bytebase/dbhub@2.1.0", "mcp-sqlite@1.0.9"];

/** Returns the path of a program from conda-forge: `node`, `sqlite3`, or `python` with RapidFuzz and openpyxl. */
export async function getPeerProgram(name: "node" | "python" | "sqlite3"): Promise<string> {
  const program = join(DIRECTORY, "bin", name);
  if (!tryStat(program)) {
    await install("micromamba", [
      "create",
      "-y",
      "-q",
      "-p",
      DIRECTORY,
      "-c",
      "conda-forge",
      ...CONDA_PACKAGES,
    ]);
  }
  return program;
}

/** Returns the command and first argument that start a peer MCP server. */
export async function getPeerServer(
  name: "dbhub" | "mcp-sqlite-server",
): Promise<[node: string, script: string]> {
  const node = await getPeerProgram("node");
  const prefix = join(DIRECTORY, "servers");
  const addon = join(prefix, "node_modules", "sqlite3");
  if (!tryStat(join(addon, "build", "Release", "node_sqlite3.node"))) {
    const npm = join(DIRECTORY, "bin", "npm");
    await install(npm, ["install", "--ignore-scripts", "--prefix", prefix, ...NPM_PACKAGES]);
    // mcp-sqlite's addon is built here, against this Node's headers; its own script would download them.
    const gyp = join(
      DIRECTORY,
      "lib",
      "node_modules",
      "npm",
      "node_modules",
      "node-gyp",
      "bin",
      "node-gyp.js",
    );
    await install(node, [gyp, "rebuild", "-j", "max", "--nodedir", DIRECTORY, "-C", addon]);
  }
  return [node, Deno.realPathSync(join(prefix, "node_modules", ".bin", name))];
}

async function install(command: string, args: string[]): Promise<void> {
  console.error(`Installing peers: ${command} ${args.join(" ")}`);
  // conda-forge keeps libuv's headers apart from Node's.
  const env = {
    PATH: `${join(DIRECTORY, "bin")}:${Deno.env.get("PATH")}`,
    CPATH: join(DIRECTORY, "include"),
  };
  const { success } = await new Deno.Command(command, { args, env, stdout: "null" }).spawn().status;
  if (!success) {
    throw new Error(
      `${command} failed. The benchmark needs micromamba and a C++ compiler to install its peers.`,
    );
  }
}
