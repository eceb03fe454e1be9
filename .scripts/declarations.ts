/** Generates the type declarations of the library, lib/mod.ts. */
import { cpSync } from "node:fs";
import { dirname, join } from "node:path";
import denoConfig from "../deno.json" with { type: "json" };
import { removePath, ROOT, runDeno } from "./bundle.ts";

const IMPORT_SPECIFIER = /(?<=^(?:import|export|\})[^"\n]*\bfrom "|\bimport\(")[^"]+(?=")/gm;
const COMPILER = "npm:typescript@7.1.2";
/** The compiler needs a node_modules directory, and zod, from whose schemas the tools' argument types are inferred. */
const DENO_CONFIG = {
  nodeModulesDir: "auto",
  imports: { typescript: COMPILER, zod: denoConfig.imports.zod },
};
const TSCONFIG = {
  files: ["lib/mod.ts"],
  compilerOptions: {
    strict: true,
    target: "esnext",
    module: "preserve",
    allowImportingTsExtensions: true,
    declaration: true,
    emitDeclarationOnly: true,
    // `deno task check` type-checks. This compiler has neither Deno's globals nor the other dependencies.
    noCheck: true,
    rootDir: "lib",
    outDir: "declarations",
  },
};

/** Writes mod.d.ts, and the declarations that it imports, to `outputDirectory`. */
export async function writeDeclarations(outputDirectory: string): Promise<void> {
  const projectDirectory = Deno.makeTempDirSync({ prefix: "kardex-types-" });
  try {
    cpSync(join(ROOT, "lib"), join(projectDirectory, "lib"), { recursive: true });
    Deno.writeTextFileSync(join(projectDirectory, "tsconfig.json"), JSON.stringify(TSCONFIG));
    const configPath = join(projectDirectory, "deno.json");
    Deno.writeTextFileSync(configPath, JSON.stringify(DENO_CONFIG));
    await runDeno("install", "--quiet", "--config", configPath);
    await runDeno("run", "-A", "--config", configPath, `${COMPILER}/tsc`, "--project", projectDirectory);
    copyReachableDeclarations(join(projectDirectory, "declarations"), outputDirectory);
  } finally {
    await removePath(projectDirectory);
  }
}

/** Copies the files that mod.d.ts imports transitively, with the `.js` specifiers that a published package needs. */
function copyReachableDeclarations(sourceDirectory: string, outputDirectory: string): void {
  const paths = new Set(["mod.d.ts"]);
  for (const path of paths) {
    const text = Deno.readTextFileSync(join(sourceDirectory, path)).replace(IMPORT_SPECIFIER, (specifier) => {
      if (/^(?:node:|zod\b)/.test(specifier)) return specifier;
      if (!specifier.startsWith(".")) {
        throw new Error(
          `${path} imports types from ${specifier}, which is not a dependency of the npm package.`,
        );
      }
      const stem = specifier.replace(/\.[jt]s$/, "");
      paths.add(join(dirname(path), `${stem}.d.ts`));
      return `${stem}.js`;
    });
    Deno.mkdirSync(join(outputDirectory, dirname(path)), { recursive: true });
    Deno.writeTextFileSync(join(outputDirectory, path), text);
  }
}
