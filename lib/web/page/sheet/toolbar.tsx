import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { downloadFile } from "../api.ts";
import { Form, TextField } from "../forms.tsx";
import { useAction } from "../hooks.ts";
import { PopoverButton } from "../overlays.tsx";
import { toHref, updateRoute } from "../route.ts";
import { Button, ErrorMessage } from "../widgets.tsx";
import type { RowFilter } from "./reads.ts";

const FORMATS = [["csv", "CSV"], ["xlsx", "Excel workbook"]];

/** Downloads the rows that match `filter`. It is undefined while a search is running. */
export function DownloadButton({ filter }: { filter?: RowFilter }): VNode {
  const action = useAction();
  const download = (format: string): Promise<void> =>
    downloadFile(`${filter!.sheet}.${format}`, { ...filter, format });
  const subject = filter?.where.length === 0 ? "Every row" : "The matching rows";
  return (
    <PopoverButton icon="download" label="Download">
      {(close) => (
        <>
          <p class="hint" role="status">{action.isRunning ? "Preparing the file…" : `${subject}, as`}</p>
          {FORMATS.map(([format, name]) => (
            <Button
              key={format}
              disabled={action.isRunning || !filter}
              onClick={() => action.run(() => download(format).then(close))}
            >
              {name}
            </Button>
          ))}
          <ErrorMessage error={action.error} />
        </>
      )}
    </PopoverButton>
  );
}

export function EarlierButton({ sheet }: { sheet: string }): VNode {
  const [time, setTime] = useState("");
  return (
    <PopoverButton icon="clock" label="Earlier">
      {() => (
        <Form class="stack" onSubmit={() => updateRoute({ as_of: new Date(time).toISOString() })}>
          <TextField
            label="The sheet as it stood at (your time)"
            type="datetime-local"
            required
            value={time}
            onChange={setTime}
          />
          <Button kind="primary">Show</Button>
          <p class="hint">
            Or choose a moment in <a href={toHref({ sheet, view: "activity" })}>the activity</a>.
          </p>
        </Form>
      )}
    </PopoverButton>
  );
}
