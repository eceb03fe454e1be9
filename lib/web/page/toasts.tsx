import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { describeError } from "./error_text.ts";
import { toApiError } from "./reply.ts";
import { Button, joinClasses } from "./widgets.tsx";

const TOAST_DURATION_MS = 6000;
const MAX_TOASTS = 3;

interface Toast {
  text: string;
  /** An error stays until it is dismissed. */
  isError?: boolean;
  action?: { label: string; run(): void };
}

/** A toast keeps its slot until it is dismissed, so that its buttons never move. */
const slots = signal<((Toast & { id: number }) | undefined)[]>(new Array(MAX_TOASTS).fill(undefined));
let lastId = 0;
let hoveredIndex: number | undefined;

export function showToast(toast: Toast): void {
  const id = ++lastId;
  slots.value = slots.peek().with(chooseSlot(toast), { ...toast, id });
  if (!toast.isError) setTimeout(() => dismissToast(id), TOAST_DURATION_MS);
}

export function showErrorToast(thrown: unknown): void {
  showToast({ text: describeError(toApiError(thrown)), isError: true });
}

/** Returns the index of an equal error, else of a free slot, else of the oldest toast that is not hovered. */
function chooseSlot({ text, isError }: Toast): number {
  const ranks = slots.peek().map((toast, index) => {
    if (isError && toast?.text === text) return -1;
    return toast && index === hoveredIndex ? Infinity : toast?.id ?? 0;
  });
  return ranks.indexOf(Math.min(...ranks));
}

function dismissToast(id: number): void {
  slots.value = slots.peek().map((toast) => toast?.id === id ? undefined : toast);
}

export function Toasts(): VNode {
  return (
    <div class="toasts" role="log" aria-label="Notifications">
      {slots.value.map((toast, index) => (
        <div
          key={index}
          class="toast-slot"
          onPointerEnter={() => hoveredIndex = index}
          onPointerLeave={() => hoveredIndex = undefined}
        >
          {toast && <ToastView key={toast.id} toast={toast} onDismiss={() => dismissToast(toast.id)} />}
        </div>
      ))}
    </div>
  );
}

function ToastView(
  { toast: { text, isError, action }, onDismiss }: { toast: Toast; onDismiss(): void },
): VNode {
  const runAction = (): void => {
    onDismiss();
    action!.run();
  };
  return (
    <div class={joinClasses("toast", isError && "failed")} role={isError ? "alert" : undefined}>
      <p title={text}>{text}</p>
      {action && <Button kind="quiet" onClick={runAction}>{action.label}</Button>}
      <Button kind="quiet" icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}
