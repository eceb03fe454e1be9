import { isAbsolute, join, relative, resolve, sep, win32 } from "node:path";

const WINDOWS_ALIAS = /:|[. ]$|^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|$)/i;

/** Reads the environment, since `os.homedir` needs the `sys` permission, which the process revokes. */
export function getHomeDirectory(): string | undefined {
  return Deno.env.get(Deno.build.os === "windows" ? "USERPROFILE" : "HOME") || undefined;
}

/** Resolves `path` against `base`. A leading `~` is expanded, since MCP clients start servers without a shell. */
export function toAbsolutePath(path: string, base: string = Deno.cwd()): string {
  const home = /^~(?:$|[/\\])/.test(path) && getHomeDirectory();
  return resolve(base, home ? join(home, path.slice(1)) : path);
}

/** Whether `path` is `directory` or is under it. Both are absolute. */
export function isInside(directory: string, path: string): boolean {
  const relativePath = relative(directory, path);
  return relativePath !== ".." && !relativePath.startsWith(`..${sep}`) && !isAbsolute(relativePath);
}

/** Whether a segment of `path` is, on Windows, a device, an alternate data stream, or a name with trailing dots or spaces. */
export function isAliasOnWindows(path: string): boolean {
  return path.slice(win32.parse(path).root.length).split(/[/\\]/).some((part) => WINDOWS_ALIAS.test(part));
}

/** Resolves the symbolic links in the longest prefix of `path` that exists. */
export function resolveRealPath(path: string): string {
  try {
    return Deno.realPathSync(path);
  } catch (error) {
    const parent = resolve(path, "..");
    const isMissing = error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory;
    if (!isMissing || parent === path) throw error;
    return join(resolveRealPath(parent), relative(parent, path));
  }
}

/** Returns undefined if `path` does not exist or is inaccessible. */
export function tryStat(path: string, stat: typeof Deno.statSync = Deno.statSync): Deno.FileInfo | undefined {
  try {
    return stat(path);
  } catch {
    return undefined;
  }
}
