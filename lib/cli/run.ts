/** Selects the command, parses its arguments, and converts errors to a message and an exit status. */
import { parseArgs } from "node:util";
import { redactPassword } from "../db/postgres/url.ts";
import { getErrorMessage, KardexError } from "../errors.ts";
import { suggestSimilar } from "../match/suggest.ts";
import { VERSION } from "../version.ts";
import type { Command, Invocation } from "./command.ts";
import { COMMANDS, FLAGS_HELP, formatOverview } from "./commands.ts";
import { escapeControlCharacters } from "./output.ts";
import { GLOBAL_OPTIONS } from "./settings.ts";

const USAGE_STATUS = 2;

export async function runCommandLine(args: string[]): Promise<number> {
  // The valid flags depend on the command, so a non-strict parse finds its name first.
  const lenient = parseArgs({ args, options: GLOBAL_OPTIONS, strict: false, tokens: true });
  const commandToken = lenient.tokens.find((token) =>
    token.kind === "positional" && Object.hasOwn(COMMANDS, token.value)
  );
  const name = commandToken?.kind === "positional" ? commandToken.value : "serve";
  const { command } = await COMMANDS[name].load();

  if (lenient.values.version) return printInfo(`kardex ${VERSION}`);
  if (lenient.values.help || lenient.positionals[0] === "help") {
    return printInfo(
      commandToken ? `Usage: kardex ${command.usage}\n\n${command.help}\n\n${FLAGS_HELP}` : formatOverview(),
    );
  }
  let invocation: Invocation;
  try {
    invocation = parseInvocation(
      command,
      args.filter((_, index) => index !== commandToken?.index),
      commandToken === undefined,
    );
  } catch (error) {
    const message = escapeControlCharacters(getErrorMessage(error));
    console.error(`kardex: ${message}\nUsage: kardex ${command.usage}\nSee kardex --help.`);
    return USAGE_STATUS;
  }

  try {
    return await command.run(invocation);
  } catch (error) {
    if (!(error instanceof KardexError)) throw error;
    if (invocation.flags.json) {
      const { toErrorEnvelope } = await import("../tools/envelope.ts");
      console.log(JSON.stringify(toErrorEnvelope(error)));
    }
    const hint = error.suggestions.length > 0 ? ` Did you mean ${error.suggestions.join(", ")}?` : "";
    console.error(`kardex: ${escapeControlCharacters(error.message + hint)}`);
    return 1;
  }
}

function parseInvocation(command: Command, args: string[], isDefaultCommand: boolean): Invocation {
  const { values, positionals } = parseArgs({
    args,
    options: { ...GLOBAL_OPTIONS, ...command.options },
    allowPositionals: true,
  });
  const [minCount, maxCount] = command.positionals;
  if (isDefaultCommand && positionals.length > 0) {
    const [suggestion] = suggestSimilar(positionals[0], Object.keys(COMMANDS));
    const hint = suggestion ? ` Did you mean ${suggestion}?` : "";
    throw new Error(`There is no command "${redactPassword(positionals[0])}".${hint}`);
  }
  if (positionals.length < minCount) throw new Error("An argument is missing.");
  if (positionals.length > maxCount) {
    throw new Error(
      `"${redactPassword(positionals[maxCount])}" is one argument too many. Quote text that has spaces.`,
    );
  }
  return { flags: values, positionals };
}

function printInfo(text: string): number {
  console.log(text);
  return 0;
}
