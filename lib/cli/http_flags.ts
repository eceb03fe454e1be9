/** Parses and validates the HTTP server's flags. */

import { DEFAULT_LIMITS } from "../http/limits.ts";
import type { ListenerOptions } from "../http/listener.ts";
import { createFlagError, type Flags } from "./command.ts";

const DEFAULT_PORT = 8484;
const MEGABYTE = 2 ** 20;
/** A body is read into one string, and V8 limits a string to about 512 MB. */
const MAX_BODY_MEGABYTES = 256;

export function readHttpFlags(flags: Flags): Omit<ListenerOptions, "routes" | "authenticator" | "log"> {
  const host = flags.host as string | undefined;
  // An unset shell variable must not open the server to every interface.
  if (host?.trim() === "") throw createFlagError("host", host, "an address, such as 127.0.0.1");
  const publicUrl = flags["public-url"] as string | undefined;
  const megabytes = readIntegerFlag(flags, "max-body", 1, MAX_BODY_MEGABYTES);
  return {
    host: host?.replace(/^\[(.*)\]$/, "$1"),
    port: readIntegerFlag(flags, "port", 0, 65_535) ?? DEFAULT_PORT,
    publicUrl: publicUrl === undefined ? undefined : parseOrigin("public-url", publicUrl),
    allowedHosts: (flags["allow-host"] as string[] | undefined)?.map(parseHostname),
    allowedOrigins: (flags["allow-origin"] as string[] | undefined)
      ?.map((origin) => parseOrigin("allow-origin", origin).origin),
    limits: {
      maxBodyBytes: megabytes === undefined ? DEFAULT_LIMITS.maxBodyBytes : megabytes * MEGABYTE,
      requestsPerMinute: readIntegerFlag(flags, "rate-limit", 1, 1e9) ?? DEFAULT_LIMITS.requestsPerMinute,
    },
  };
}

function readIntegerFlag(flags: Flags, flag: string, min: number, max: number): number | undefined {
  const text = flags[flag] as string | undefined;
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw createFlagError(flag, text, `an integer from ${min} to ${max}`);
}

function parseOrigin(flag: string, text: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && ["/", "/mcp"].includes(url.pathname)) return url;
  throw createFlagError(flag, text, "an origin without a path, such as https://kardex.example.com");
}

function parseHostname(text: string): string {
  const url = URL.parse(`http://${text}`);
  if (url?.pathname === "/" && !text.includes("*")) return url.hostname;
  throw createFlagError("allow-host", text, "one host name, such as kardex.internal");
}
