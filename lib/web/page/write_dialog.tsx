import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { createIdempotencyKey } from "./api.ts";
import { useAction } from "./hooks.ts";
import { Dialog } from "./overlays.tsx";
import { Button, ErrorMessage } from "./widgets.tsx";

interface Props {
  title: string;
  submitLabel: string;
  isDestructive?: boolean;
  isWide?: boolean;
  /** `idempotencyKey` is the same for every attempt, so that a retry after a lost response writes once. */
  onSubmit(idempotencyKey: string): Promise<void>;
  onClose(): void;
  children: ComponentChildren;
}

/** A dialog that closes when `onSubmit` succeeds, and displays the error otherwise. */
export function WriteDialog({ submitLabel, isDestructive, onSubmit, children, ...props }: Props): VNode {
  const idempotencyKey = useMemo(createIdempotencyKey, []);
  const action = useAction();
  return (
    <Dialog
      {...props}
      onSubmit={() => action.run(() => onSubmit(idempotencyKey).then(() => props.onClose()))}
      actions={
        <Button kind={isDestructive ? "danger" : "primary"} disabled={action.isRunning}>{submitLabel}</Button>
      }
    >
      {children}
      <div
        ref={(element) => action.error && element?.scrollIntoView({ block: "nearest" })}
        key={action.error}
      >
        <ErrorMessage error={action.error} />
      </div>
    </Dialog>
  );
}
