/**
 * Adds the operating system's certificate store to Deno's bundled roots, so that HTTPS works behind a TLS-inspecting
 * proxy. Deno reads the variable once, so this must run before the first TLS connection. An explicit setting is kept.
 */
export function trustSystemCertificates(): void {
  if (!Deno.env.has("DENO_TLS_CA_STORE")) Deno.env.set("DENO_TLS_CA_STORE", "mozilla,system");
}
