/** `deno task eval NAME [flags]` runs `main(args)` of `evals/NAME/eval.ts`, which returns the exit status. */
import { existsSync, readdirSync } from "node:fs";

const evalsDirectory = new URL("./", import.meta.url);
const names = readdirSync(evalsDirectory).filter((name) =>
  existsSync(new URL(`${name}/eval.ts`, evalsDirectory))
);
const [name, ...args] = Deno.args;

if (!names.includes(name)) {
  console.error(`Usage: deno task eval NAME [flags]\nNAME is one of: ${names.sort().join(", ")}`);
  Deno.exit(2);
}
const { main } = await import(new URL(`${name}/eval.ts`, evalsDirectory).href);
Deno.exit(await main(args));
