/** The release's targets, and the MCPB bundle that installs one in Claude Desktop. */
import { zipSync } from "fflate";
import { VERSION } from "../lib/version.ts";

export const DESCRIPTION = "The system of record for AI agents: typed, versioned, audited sheets.";

export interface Target {
  name: string;
  triple: string;
  os: "linux" | "darwin" | "windows";
  /** The executable's name in a release. */
  file: string;
}

export const TARGETS: readonly Target[] = [
  { name: "linux-x64", triple: "x86_64-unknown-linux-gnu", os: "linux", file: "kardex-linux-x64" },
  { name: "linux-arm64", triple: "aarch64-unknown-linux-gnu", os: "linux", file: "kardex-linux-arm64" },
  { name: "macos-x64", triple: "x86_64-apple-darwin", os: "darwin", file: "kardex-macos-x64" },
  { name: "macos-arm64", triple: "aarch64-apple-darwin", os: "darwin", file: "kardex-macos-arm64" },
  { name: "windows-x64", triple: "x86_64-pc-windows-msvc", os: "windows", file: "kardex-windows-x64.exe" },
];

/** The zip attributes of an executable file: host system 3 is Unix, and the mode is in the high 16 bits. */
const EXECUTABLE = { os: 3, attrs: 0o100755 << 16 };

/** A manifest can choose by system but not by processor, so each target has a bundle of its own. */
export function buildManifest(target: Target): Record<string, unknown> {
  const entry = `server/${target.file}`;
  return {
    manifest_version: "0.3",
    name: "kardex",
    version: VERSION,
    description: DESCRIPTION,
    author: { name: "The kardex authors" },
    license: "MIT",
    server: {
      type: "binary",
      entry_point: entry,
      mcp_config: {
        ...buildLaunchCommand(`\${__dirname}/${entry}`, target),
        env: { KARDEX_DB: "${user_config.db}", KARDEX_FILES: "${user_config.files}" },
      },
    },
    tools_generated: true,
    user_config: {
      db: {
        type: "file",
        title: "Database",
        description: "A kardex database. If left empty, one is made in your data directory.",
        required: false,
      },
      files: {
        type: "directory",
        title: "Files",
        description: "The directory that kardex may import from and export to.",
        required: false,
      },
    },
    compatibility: { platforms: [target.os === "windows" ? "win32" : target.os] },
  };
}

/** Claude Desktop unpacks a bundle without its files' modes (modelcontextprotocol/mcpb#294). */
function buildLaunchCommand(file: string, { os }: Target): { command: string; args: string[] } {
  if (os === "windows") return { command: file, args: [] };
  return { command: "/bin/sh", args: ["-c", 'chmod u+x "$0"; exec "$0"', file] };
}

export function buildMcpb(target: Target, executable: Uint8Array): Uint8Array {
  return zipSync({
    "manifest.json": new TextEncoder().encode(JSON.stringify(buildManifest(target), null, 2)),
    [`server/${target.file}`]: [executable, EXECUTABLE],
  });
}
