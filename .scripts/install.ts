/** Bundles this checkout, and installs it. */
import { join } from "node:path";
import { buildBundle, removePath } from "./bundle.ts";
import { installBundle, readRoot } from "./installer.ts";

const root = readRoot("deno task install");
const temporaryDirectory = Deno.makeTempDirSync({ prefix: "kardex-install-" });
try {
  await buildBundle(join(temporaryDirectory, "kardex"));
  installBundle(join(temporaryDirectory, "kardex"), root);
} finally {
  await removePath(temporaryDirectory);
}
