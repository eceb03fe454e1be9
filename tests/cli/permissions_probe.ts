/** Preloaded into a server. On a signal it tries what the server should no longer be able to do, and reports on stderr. */
const { neighbor, granted, port } = JSON.parse(Deno.env.get("PROBE") as string);

const attempts = {
  readGranted: () => Deno.readTextFile(granted),
  readNeighbor: () => Deno.readTextFile(neighbor),
  writeNeighbor: () => Deno.writeTextFile(neighbor, "changed"),
  network: async () => (await Deno.connect({ hostname: "127.0.0.1", port })).close(),
  program: () => new Deno.Command(Deno.execPath(), { args: ["--version"] }).output(),
  nativeCode: () => Deno.dlopen("libc.so.6", {}),
  regain: () => Deno.permissions.requestSync({ name: "read", path: neighbor }) && Deno.readTextFile(neighbor),
};

Deno.addSignalListener("SIGUSR2", async () => {
  const outcomes = {};
  for (const [name, attempt] of Object.entries(attempts)) {
    outcomes[name] = await Promise.try(attempt).then(() => "allowed", (error) => error.name);
  }
  console.error(JSON.stringify(outcomes));
});
