/** Matches a sheet's rows with those of another sheet, and lets the user settle the doubtful ones. */
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SheetSchema } from "../../schema.ts";
import { SelectField } from "../forms.tsx";
import { useLoad } from "../hooks.ts";
import type { Arguments } from "../reply.ts";
import { fetchSchema } from "../sheet/reads.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import { useStoredSheets } from "../workspace.ts";
import { createDefaultSettings, MatchForm, type MatchSettings } from "./match_form.tsx";
import { MatchResult } from "./match_result.tsx";

export function MatchView({ schema }: { schema: SheetSchema }): VNode {
  const otherSheets = useStoredSheets().filter(({ slug }) => slug !== schema.slug);
  const [againstSlug, setAgainstSlug] = useState<string>();
  const against = useLoad(againstSlug ? (signal) => fetchSchema(againstSlug, undefined, signal) : undefined, [
    againstSlug,
  ]);
  return (
    <div class="scrolling narrow">
      <div class="field-row match-target">
        <SelectField<string | undefined>
          label="Match against"
          value={againstSlug}
          options={[
            [undefined, "Choose a sheet…"],
            ...otherSheets.map(({ slug, name }) => [slug, name] as const),
          ]}
          onChange={setAgainstSlug}
        />
      </div>
      {!againstSlug && (
        <p class="hint">Clean names against a master list, or reconcile payments with invoices.</p>
      )}
      <ErrorMessage error={against.error} />
      {against.data && <MatchEditor schema={schema} against={against.data} />}
    </div>
  );
}

function MatchEditor({ schema, against }: { schema: SheetSchema; against: SheetSchema }): VNode {
  const [settings, setSettings] = useState(() => createDefaultSettings(schema, against));
  /** The arguments of the displayed result. Matching can be slow, so it starts only on request. */
  const [args, setArgs] = useState<Arguments>();
  const updateSettings = (changed: MatchSettings): void => {
    setSettings(changed);
    setArgs(undefined);
  };
  return (
    <>
      <div class="card stack">
        <MatchForm schema={schema} against={against} settings={settings} onChange={updateSettings} />
      </div>
      {args
        ? <MatchResult args={args} onClose={() => setArgs(undefined)} />
        : (
          <Button kind="primary" onClick={() => setArgs(toMatchArgs(schema, against, settings))}>
            Preview
          </Button>
        )}
    </>
  );
}

function toMatchArgs(schema: SheetSchema, against: SheetSchema, settings: MatchSettings): Arguments {
  const assignments = settings.assignments.map((
    [column, source],
  ) => [column, `against."${source.replaceAll('"', '""')}"`]);
  return {
    sheet: schema.slug,
    against: against.slug,
    on: settings.conditions.map(({ tolerance, ...condition }) => ({
      ...condition,
      tolerance: tolerance.trim() || undefined,
    })),
    cardinality: settings.isOneToOne ? "one_to_one" : "many_to_one",
    set: assignments.length > 0 ? Object.fromEntries(assignments) : undefined,
  };
}
