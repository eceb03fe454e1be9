/** The kardex under test: this checkout's source, the bundle that KARDEX_TEST_MAIN names, or the command that KARDEX_TEST_COMMAND names. */
import { fileURLToPath } from "node:url";
import { getRunArguments } from "../../lib/permissions.ts";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));

/** The module to run, for tests that start Deno themselves. */
export const MAIN: string = Deno.env.get("KARDEX_TEST_MAIN") ?? `${ROOT}main.ts`;

const installedCommand = Deno.env.get("KARDEX_TEST_COMMAND");
export const IS_BUILT: boolean = installedCommand !== undefined || MAIN.endsWith(".js");
export const [COMMAND, ...COMMAND_ARGS]: string[] = installedCommand
  ? [installedCommand]
  : [Deno.execPath(), ...getRunArguments(MAIN)];

const DENO_DIR: string = Deno.env.get("DENO_DIR") ??
  JSON.parse(
    new TextDecoder().decode(
      new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync().stdout,
    ),
  ).denoDir;

/** Returns environment variables with an empty home directory, no credentials, and credential discovery disabled. */
export function createCleanEnvironment(directory: string): Record<string, string> {
  const inherited = ["PATH", "SystemRoot", "TEMP"].flatMap((name) =>
    Deno.env.has(name) ? [[name, Deno.env.get(name)]] : []
  );
  const home = `${directory}-home`;
  return {
    ...Object.fromEntries(inherited),
    HOME: home,
    USERPROFILE: home,
    LOCALAPPDATA: home,
    USER: "tester",
    DENO_DIR,
    DENO_NO_UPDATE_CHECK: "1",
    NO_COLOR: "1",
    AWS_EC2_METADATA_DISABLED: "true",
  };
}
