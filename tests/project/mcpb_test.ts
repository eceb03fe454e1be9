import { unzipSync } from "fflate";
import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { buildMcpb, TARGETS } from "../../.scripts/release.ts";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment(
  "an MCPB bundle starts its program, even if it is extracted without file modes",
  async (environment) => {
    const program = new TextEncoder().encode("#!/bin/sh\necho started\n");
    for (const target of TARGETS.filter(({ os }) => os !== "windows")) {
      const directory = join(environment.directory, "Claude Extensions", target.name);
      for (const [name, bytes] of Object.entries(unzipSync(buildMcpb(target, program)))) {
        Deno.mkdirSync(dirname(join(directory, name)), { recursive: true });
        Deno.writeFileSync(join(directory, name), bytes, { mode: 0o600 });
      }
      const manifest = Deno.readTextFileSync(join(directory, "manifest.json")).replaceAll(
        "${__dirname}",
        directory,
      );
      const { command, args } = JSON.parse(manifest).server.mcp_config;
      const { stdout } = await new Deno.Command(command, { args }).output();
      assert.equal(new TextDecoder().decode(stdout), "started\n");
    }
  },
  Deno.build.os === "windows",
);
