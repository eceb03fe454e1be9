import assert from "node:assert/strict";
import { join } from "node:path";
import { testWithEnvironment } from "../../evals/harness/environment.ts";

testWithEnvironment("approving with another config leaves the proposal pending", async (environment) => {
  const [staffConfig, vansConfig] = ["staff", "vans"].map((name) => {
    const path = join(environment.directory, `${name}.json`);
    const entity = { name, tableName: name, properties: { id: { type: "string", primary: true } } };
    Deno.writeTextFileSync(path, JSON.stringify({ entities: [entity] }));
    return ["--config", path];
  });
  const agent = await environment.connectClient({ args: ["--propose", ...staffConfig] });
  await agent.ok("create_record", { entity: "staff", data: { id: "s1" } });

  for (const flags of [[], vansConfig]) {
    const { code, stderr } = await environment.run(["proposals", "approve", "1", ...flags]);
    assert.equal(code, 1);
    assert.match(stderr, /still pending.*--config/);
  }
  assert.equal((await environment.run(["proposals", "approve", "1", ...staffConfig])).code, 0);
  assert.deepEqual(await agent.column("staff", "id"), ["s1"]);
});
