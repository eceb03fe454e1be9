/** An `aws login` profile, whose cached token the AWS SDK refreshes and rewrites. Every endpoint is on loopback. */
import assert from "node:assert/strict";
import { generateKeyPairSync, hash } from "node:crypto";
import { join } from "node:path";
import { createCleanEnvironment } from "../../evals/harness/command.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";
import { startLoopbackProvider } from "./loopback_provider.ts";
import { answerCorrectly } from "./scripts.ts";

const SESSION = "arn:aws:iam::111122223333:user/tester";

for (const isRelocated of [false, true]) {
  const location = isRelocated ? "AWS_LOGIN_CACHE_DIRECTORY" : "~/.aws/login/cache";
  testWithEnvironment(
    `an expired aws login token is refreshed and saved in ${location}`,
    async (environment) => {
      const provider = environment.cleanup.use(startLoopbackProvider(answerCorrectly));
      const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, ...env } = provider.env(
        "bedrock",
      );
      const accessToken = { accessKeyId, secretAccessKey, sessionToken: "session" };
      const signIn = environment.cleanup.use(Deno.serve(
        { hostname: "127.0.0.1", port: 0, onListen() {} },
        () => Response.json({ accessToken, tokenType: "aws_sigv4", expiresIn: 900, refreshToken: "rotated" }),
      ));
      env.AWS_ENDPOINT_URL = `http://127.0.0.1:${signIn.addr.port}`;

      const { HOME: home } = createCleanEnvironment(environment.directory);
      const cacheDirectory = isRelocated ? join(home, "tokens") : join(home, ".aws", "login", "cache");
      if (isRelocated) env.AWS_LOGIN_CACHE_DIRECTORY = cacheDirectory;
      for (const directory of [join(home, ".aws"), cacheDirectory]) {
        Deno.mkdirSync(directory, { recursive: true });
      }
      Deno.writeTextFileSync(join(home, ".aws", "config"), `[default]\nlogin_session = ${SESSION}\n`);
      const tokenFile = join(cacheDirectory, `${hash("sha256", SESSION)}.json`);
      const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
      Deno.writeTextFileSync(
        tokenFile,
        JSON.stringify({
          accessToken: {
            ...accessToken,
            accessKeyId: "EXPIRED",
            accountId: "111122223333",
            expiresAt: "2020-01-01T00:00:00Z",
          },
          clientId: "arn:aws:signin:::devtools/same-device",
          refreshToken: "original",
          dpopKey: privateKey.export({ type: "sec1", format: "pem" }),
        }),
      );

      Deno.writeTextFileSync(join(environment.directory, "parts.csv"), "Item,Qty\nBolt,4\nNut,9\n");
      const client = await environment.connectClient({ env });
      const { total } = await client.ok("extract_records", {
        xlsx_path: "parts.csv",
        columns: [{ name: "item" }],
      });
      assert.deepEqual([total, JSON.parse(Deno.readTextFileSync(tokenFile)).refreshToken], [2, "rotated"]);
    },
  );
}
