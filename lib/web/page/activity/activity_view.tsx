import type { VNode } from "preact";
import { openRollbackDialog } from "../undo/rollback_dialog.tsx";
import { Button } from "../widgets.tsx";
import { Feed } from "./feed.tsx";

export function ActivityView({ canWrite }: { canWrite: boolean }): VNode {
  return (
    <>
      <header class="page-head">
        <h1>Activity</h1>
        {canWrite && <Button icon="undo" onClick={openRollbackDialog}>Roll back an actor</Button>}
        <p>Every write to every sheet, newest first.</p>
      </header>
      <Feed canWrite={canWrite} />
    </>
  );
}
