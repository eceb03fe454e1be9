/** Modal dialogs and popovers. */
import { signal } from "@preact/signals";
import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form } from "./forms.tsx";
import { useLatest } from "./hooks.ts";
import type { IconName } from "./icon.tsx";
import { useUnsavedInput } from "./unsaved.ts";
import { Button, joinClasses } from "./widgets.tsx";

const VIEWPORT_MARGIN = 8;

/** Dialogs are mounted outside the views, so that navigation does not discard their input. */
const openDialogs = signal<VNode[]>([]);

/** Mounts the dialog that `render` returns. Resolves with the argument of its `close` callback. */
export function openDialog<Result = never>(
  render: (close: (result?: Result) => void) => VNode,
): Promise<Result | undefined> {
  return new Promise((resolve) => {
    const dialog: VNode = (
      <Fragment key={render}>
        {render((result) => {
          openDialogs.value = openDialogs.peek().filter((other) => other !== dialog);
          resolve(result);
        })}
      </Fragment>
    );
    openDialogs.value = [...openDialogs.peek(), dialog];
  });
}

export function DialogHost(): VNode {
  return <div>{openDialogs.value}</div>;
}

interface DialogProps {
  title: string;
  isWide?: boolean;
  /** The buttons after Cancel. */
  actions: ComponentChildren;
  onSubmit(): void;
  onClose(): void;
  children: ComponentChildren;
}

export function Dialog({ title, isWide, actions, onSubmit, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const latestOnClose = useLatest(onClose);
  const [hasInput, setHasInput] = useState(false);
  useUnsavedInput(hasInput);
  useLayoutEffect(() => {
    const element = dialog.current!;
    const handleClose = (): void => latestOnClose.current();
    element.showModal();
    element.addEventListener("close", handleClose);
    return () => {
      element.removeEventListener("close", handleClose);
      // Unlike removing the element, close() restores the previous focus.
      element.close();
    };
  }, []);
  return (
    <dialog ref={dialog} class={joinClasses(isWide && "wide")} aria-label={title}>
      <Form onSubmit={onSubmit} onInput={() => setHasInput(true)}>
        <h2>{title}</h2>
        <div class="body">{children}</div>
        <footer>
          <Button onClick={() => onClose()}>Cancel</Button>
          {actions}
        </footer>
      </Form>
    </dialog>
  );
}

interface PopoverProps {
  label: string;
  /** The element below which the popover opens. */
  anchor: Element;
  onClose(): void;
  children: ComponentChildren;
}

export function Popover({ label, anchor, onClose, children }: PopoverProps): VNode {
  const popover = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = popover.current!;
    const previousFocus = document.activeElement as HTMLElement | null;
    const { left, bottom } = anchor.getBoundingClientRect();
    element.showPopover();
    element.style.left = `clamp(${VIEWPORT_MARGIN}px, ${left}px, 100vw - ${
      element.offsetWidth + VIEWPORT_MARGIN
    }px)`;
    element.style.top = `${bottom + VIEWPORT_MARGIN / 2}px`;
    element.style.maxHeight = `calc(100dvh - ${bottom + 2 * VIEWPORT_MARGIN}px)`;
    (element.querySelector<HTMLElement>("input") ?? element.querySelector("select, button"))?.focus();
    return () => {
      if (element.contains(document.activeElement)) previousFocus?.focus();
    };
  }, [anchor]);
  return (
    <div
      ref={popover}
      popover="auto"
      role="dialog"
      aria-label={label}
      onToggle={({ newState }) => newState === "closed" && onClose()}
    >
      {children}
    </div>
  );
}

interface PopoverButtonProps {
  icon: IconName;
  label: string;
  children(close: () => void): ComponentChildren;
}

export function PopoverButton({ icon, label, children }: PopoverButtonProps): VNode {
  const [anchor, setAnchor] = useState<Element>();
  const close = (): void => setAnchor(undefined);
  return (
    <>
      <Button icon={icon} label={label} onClick={setAnchor}>{label}</Button>
      {anchor && <Popover label={label} anchor={anchor} onClose={close}>{children(close)}</Popover>}
    </>
  );
}
