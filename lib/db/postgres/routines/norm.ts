/** Generates `norm()` and `lower_any()` from the same steps and tables as their TypeScript counterparts. */
import { buildNormalizeSteps, type NormalizeStep, NOT_JOINED_WORDS } from "../../../match/normalize.ts";
import { foldCase } from "../../../values/text.ts";
import { buildCharacterClass, getMatchingCharacters, translatePattern } from "./patterns.ts";
import { quoteLiteral } from "../../quoting.ts";

/** `unsupportedPattern` matches the text that the server's own `normalize` would normalize incorrectly. */
export function buildNormRoutines(unsupportedPattern: string): string[] {
  const steps = buildNormalizeSteps().map((step) => {
    const statement = buildStepStatement(step, unsupportedPattern);
    return step.isNonAsciiOnly ? `IF NOT plain THEN ${statement} END IF;` : statement;
  });
  // Most keys are words, codes and addresses, which need none of the steps.
  const fastPath = `IF t !~ ${quoteLiteral(translatePattern(NOT_JOINED_WORDS))}
    THEN RETURN translate(lower(t), '_.-', '   '); END IF;`;
  // A session caches 32 compiled patterns. If these functions used more, every call would recompile all of them.
  return [
    defineTextFunction("lower_any", buildCaseMappingBody("lower", foldCase)),
    defineTextFunction("upper_any", buildCaseMappingBody("upper", (text) => text.toUpperCase())),
    defineTextFunction("norm", [fastPath, ...steps].join("\n")),
  ];
}

function defineTextFunction(name: string, body: string): string {
  return `CREATE OR REPLACE FUNCTION ${name}(source text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $body$
    DECLARE
      t text COLLATE "C" := source;
      plain boolean := t !~ '[^ -~]';
    BEGIN
      ${body}
      RETURN t;
    END $body$`;
}

function buildStepStatement(step: NormalizeStep, unsupportedPattern: string): string {
  switch (step.kind) {
    case "unicode":
      return `t := CASE WHEN t ~ ${quoteLiteral(unsupportedPattern)} THEN _normalize(t, '${step.form}')
        ELSE normalize(t, ${step.form}) END;`;
    case "lowercase":
      return "t := CASE WHEN plain THEN lower(t) ELSE lower_any(t) END;";
    case "map":
      return Object.entries(step.characters)
        .map(([from, to]) => `t := replace(t, ${quoteLiteral(from)}, ${quoteLiteral(to)});`).join(" ");
    case "replace": {
      const by = step.replacement.replaceAll("\\", "\\\\");
      return `t := regexp_replace(t, ${quoteLiteral(translatePattern(step.pattern))}, ${
        quoteLiteral(by)
      }, 'g');`;
    }
    case "stop":
      return `IF t !~ ${quoteLiteral(translatePattern(step.unless))} THEN RETURN t; END IF;`;
  }
}

/** Under the "C" collation the server maps the case of only ASCII. Under any other, what it does depends on its host. */
function buildCaseMappingBody(asciiFunction: string, mapCase: (text: string) => string): string {
  const changed = getMatchingCharacters("\\p{Changes_When_Casemapped}").filter((char) =>
    char > "\x7f" && mapCase(char) !== char
  );
  const table = JSON.stringify(Object.fromEntries(changed.map((char) => [char, mapCase(char)])));
  const mapped = `coalesce(${quoteLiteral(table)}::jsonb ->> c, c)`;
  return `t := ${asciiFunction}(t);
    IF NOT plain AND t ~ ${quoteLiteral(buildCharacterClass(changed))} THEN
      t := array_to_string(ARRAY(SELECT ${mapped} FROM string_to_table(t, NULL) c), '');
    END IF;`;
}
