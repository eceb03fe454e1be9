import { zipSync } from "fflate";
import { join } from "node:path";
import { VERSION } from "../lib/version.ts";
import { BUILD_DIRECTORY, buildBundle, LIBRARY_ENTRY, ROOT, runDeno } from "./bundle.ts";
import { readFlags } from "./flags.ts";
import { writeNpmTarball } from "./npm_package.ts";

readFlags(
  "deno task build\n\nWrites to .build the bundle, a zip archive that installs with only Deno, and an npm tarball.",
  {},
);

const bundleDirectory = join(BUILD_DIRECTORY, "kardex");
const [archivePath, tarballPath] = ["zip", "tgz"].map((extension) =>
  join(BUILD_DIRECTORY, `kardex-${VERSION}.${extension}`)
);
await buildBundle(bundleDirectory, [LIBRARY_ENTRY]);
await writeArchive();
await writeNpmTarball(bundleDirectory, tarballPath);
console.log(`Built ${archivePath}. To install it, unzip it and run: deno run -A install.js [--root DIR]`);
console.log(`Built ${tarballPath}. To run it: npx -y --package=${tarballPath} kardex`);

async function writeArchive(): Promise<void> {
  const installerPath = join(BUILD_DIRECTORY, "install.js");
  await runDeno("bundle", "--quiet", "--output", installerPath, ".scripts/installer.ts");
  const bundleFiles = Deno.readDirSync(bundleDirectory).filter(({ isFile }) => isFile)
    .map(({ name }) => [name, Deno.readFileSync(join(bundleDirectory, name))]);
  const contents = {
    "kardex": Object.fromEntries(bundleFiles),
    "install.js": Deno.readFileSync(installerPath),
    "LICENSE": Deno.readFileSync(join(ROOT, "LICENSE")),
  };
  Deno.writeFileSync(archivePath, zipSync({ [`kardex-${VERSION}`]: contents }));
}
