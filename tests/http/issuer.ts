/** An OAuth issuer on loopback, with a path in its name, that publishes as OpenID Connect Discovery says. */
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import type { TestEnvironment } from "../../evals/harness/environment.ts";

export const AUDIENCE = "kardex";

export interface Issuer {
  /** What a server needs to trust it. */
  env: Record<string, string>;
  /** Those of a good token that may write in the default workspace. */
  claims: JWTPayload;
  sign(changes?: object): Promise<string>;
  requests: string[];
  down: boolean;
}

export async function startIssuer(environment: TestEnvironment): Promise<Issuer> {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const keys = [{ ...await exportJWK(publicKey), kid: "one", use: "sig" }];
  const server = environment.cleanup.use(
    Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
      const { pathname, origin } = new URL(url);
      issuer.requests.push(pathname);
      if (issuer.down) return new Response("down", { status: 502 });
      if (pathname === "/keys") return Response.json({ keys });
      if (pathname !== "/realm/.well-known/openid-configuration") return new Response("no", { status: 404 });
      return Response.json({
        issuer: iss,
        jwks_uri: `${origin}/keys`,
        authorization_endpoint: `${iss}/authorize`,
        token_endpoint: `${iss}/token`,
        response_types_supported: ["code"],
        subject_types_supported: ["public"],
        id_token_signing_alg_values_supported: ["RS256"],
        code_challenge_methods_supported: ["S256"],
      });
    }),
  );
  const iss = `http://127.0.0.1:${server.addr.port}/realm`;
  const issuer: Issuer = {
    env: { KARDEX_OAUTH_ISSUER: iss, KARDEX_OAUTH_AUDIENCE: AUDIENCE },
    claims: {
      iss,
      aud: ["something-else", AUDIENCE],
      sub: "user-17",
      exp: Math.floor(Date.now() / 1000) + 3600,
      kardex_role: "write",
      kardex_workspace: "default",
    },
    sign: (changes) =>
      new SignJWT({ ...issuer.claims, ...changes }).setProtectedHeader({ alg: "RS256", kid: "one" }).sign(
        privateKey,
      ),
    requests: [],
    down: false,
  };
  return issuer;
}
