/** Rewrites a bundle so that starting it does only the work that the first call needs. */
import * as esbuild from "esbuild";
import { join } from "node:path";

const EAGER_REQUIRE =
  /import \{ createRequire as (\w+) \} from "node:module";\nvar __require = \1\(import\.meta\.url\);/;
const LAZY_REQUIRE =
  'var __require = (id) => globalThis.process.getBuiltinModule("node:module").createRequire(import.meta.url)(id);';

/** A chunk made from a dynamically imported CommonJS module has only this export, though its importers expect named ones. */
const COMMONJS_EXPORT = /^export default require_\w+\(\);$/m;
const ADD_NAMED_EXPORTS = ".then((chunk) => ({ ...chunk.default, ...chunk }))";

export async function optimizeBundle(directory: string): Promise<void> {
  const names = Array.from(Deno.readDirSync(directory), ({ name }) => name).filter((name) =>
    name.endsWith(".js")
  );
  const commonJsNames = names.filter((name) =>
    COMMONJS_EXPORT.test(Deno.readTextFileSync(join(directory, name)))
  );
  for (const name of names) {
    const source = Deno.readTextFileSync(join(directory, name))
      // Loading node:module takes longer than all of kardex's own code, and few chunks ever call `require`.
      .replace(EAGER_REQUIRE, LAZY_REQUIRE)
      // Before it runs anything, Deno reads every file that a literal `import()` could reach.
      .replace(
        /import\(("\.\/([^"]+)")\)/g,
        (match, literal, chunk) =>
          names.includes(chunk)
            ? `import(String(${literal}))${commonJsNames.includes(chunk) ? ADD_NAMED_EXPORTS : ""}`
            : match,
      );
    // minifySyntax is off: it inlines a `using` variable that is read once, and the resource is then never disposed.
    const { code } = await esbuild.transform(source, {
      format: "esm",
      minifyWhitespace: true,
      minifyIdentifiers: true,
    });
    Deno.writeTextFileSync(join(directory, name), code);
  }
  await esbuild.stop();
}
