/** Converts a URL's TLS parameters, which follow libpq, to the configuration of `pg`. */
import process from "node:process";
import tls from "node:tls";
import type pg from "pg";
import { parseIntoClientConfig } from "pg-connection-string";
import { formatValue, getErrorMessage, KardexError } from "../../errors.ts";
import { createMalformedUrlError, getSocketPath, parseUrl, SYSTEM_ROOT_CERTIFICATES } from "./url.ts";

const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full", "no-verify"];
const CHANNEL_BINDING_MODES = ["disable", "prefer", "require"];

export interface ConnectionConfig extends pg.ClientConfig {
  /** Whether to connect without TLS if connecting with it fails. */
  isTlsOptional: boolean;
  requiresChannelBinding: boolean;
}

/**
 * An explicit `sslmode` that enables TLS verifies the certificate and the host name, unless it is `no-verify` or the
 * URL has `uselibpqcompat=true`. With no TLS parameter at all, TLS is optional and unverified, as in libpq.
 */
export function parseConnectionConfig(url: string): ConnectionConfig {
  const parameters = parseUrl(url).searchParams;
  const sslMode = checkChoice("sslmode", parameters.get("sslmode") || process.env.PGSSLMODE, SSL_MODES);
  const channelBinding = checkChoice(
    "channel_binding",
    parameters.get("channel_binding"),
    CHANNEL_BINDING_MODES,
  );
  const usesSystemRoots = parameters.get("sslrootcert") === SYSTEM_ROOT_CERTIFICATES;
  const isLibpqCompatible = parameters.get("uselibpqcompat") === "true";
  if (usesSystemRoots && sslMode && sslMode !== "verify-full") {
    throw createParameterError(
      `sslrootcert=system needs sslmode=verify-full, but sslmode is ${formatValue(sslMode)}.`,
    );
  }
  if (isLibpqCompatible && sslMode === "verify-ca" && !parameters.get("sslrootcert")) {
    throw createParameterError("sslmode=verify-ca needs sslrootcert=FILE when uselibpqcompat is true.");
  }

  // The last value of a repeated parameter is the one that the parser uses.
  const overrides = new URLSearchParams(usesSystemRoots ? { sslrootcert: "", sslmode: "verify-full" } : {});
  if (sslMode === "disable" || sslMode === "no-verify") {
    overrides.set("sslmode", sslMode);
    overrides.set("uselibpqcompat", "false");
  } else if (sslMode) {
    overrides.set("sslmode", !isLibpqCompatible ? "verify-full" : sslMode === "allow" ? "prefer" : sslMode);
  }
  const config = parseClientConfig(`${url}${url.includes("?") ? "&" : "?"}${overrides}`);
  const isTlsOptional = config.ssl === undefined || overrides.get("sslmode") === "prefer";
  const isUnixSocket = getSocketPath(url) !== undefined;
  if (usesSystemRoots) config.ssl = { ...config.ssl as object, ca: tls.getCACertificates("system") };
  return {
    ...config,
    // As in libpq, a Unix socket never uses TLS.
    ssl: !isUnixSocket && (config.ssl ?? { rejectUnauthorized: false }),
    enableChannelBinding: channelBinding === "prefer" || channelBinding === "require",
    isTlsOptional: isTlsOptional && !isUnixSocket && channelBinding !== "require",
    requiresChannelBinding: channelBinding === "require",
  };
}

function parseClientConfig(url: string): pg.ClientConfig {
  try {
    return parseIntoClientConfig(url);
  } catch (error) {
    if (error instanceof URIError) throw createMalformedUrlError();
    // An invalid port, or a certificate file that cannot be read.
    throw createParameterError(`${getErrorMessage(error)}.`);
  }
}

function checkChoice(name: string, value: string | null | undefined, choices: string[]): string | undefined {
  if (!value || choices.includes(value)) return value || undefined;
  throw createParameterError(`${name} is ${formatValue(value)}, but must be one of ${choices.join(", ")}.`);
}

function createParameterError(cause: string): KardexError {
  return new KardexError("validation", `Invalid parameter in the database URL: ${cause}`, {
    reason: "invalid_url_parameter",
  });
}
