/** The controls and messages that the page and the MCP App share. */
import type { ComponentChildren, VNode } from "preact";
import { describeError } from "./error_text.ts";
import { Icon, type IconName } from "./icon.tsx";
import type { ApiError } from "./reply.ts";

interface ButtonProps {
  icon?: IconName;
  /** The accessible name. A button without children displays only its icon. */
  label?: string;
  kind?: "primary" | "danger" | "quiet";
  disabled?: boolean;
  /** If absent, the button submits its form. */
  onClick?(button: HTMLElement): void;
  children?: ComponentChildren;
}

export function Button({ icon, label, kind, disabled, onClick, children }: ButtonProps): VNode {
  return (
    <button
      type={onClick ? "button" : "submit"}
      class={joinClasses("button", kind, !children && "icon-only")}
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={(event) => onClick?.(event.currentTarget)}
    >
      {icon && <Icon name={icon} />}
      {children && <span>{children}</span>}
    </button>
  );
}

export function joinClasses(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(" ");
}

export function EmptyState({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty-state">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** The placeholder of a view whose data is loading, or has failed to load with `error`. */
export function LoadingState({ error }: { error?: ApiError }): VNode {
  if (!error) return <div class="empty-state loading" role="status">Loading…</div>;
  return (
    <EmptyState title="This could not be shown">
      <ErrorMessage error={error} />
    </EmptyState>
  );
}

interface ErrorMessageProps {
  error?: ApiError;
  /** True beside the control that holds the invalid value, where its row and column need not be named. */
  isInline?: boolean;
  /** Makes the suggestions clickable. */
  onPick?(text: string): void;
}

export function ErrorMessage({ error, isInline, onPick }: ErrorMessageProps): VNode | null {
  if (!error) return null;
  return (
    <div class="error-message" role="alert">
      <p>{describeError(error, isInline)}</p>
      <Suggestions texts={error.suggestions} onPick={onPick} />
    </div>
  );
}

export function Suggestions(
  { texts, onPick }: { texts: string[]; onPick?(text: string): void },
): VNode | null {
  if (texts.length === 0) return null;
  return (
    <p class="suggestions">
      Did you mean
      {texts.map((text) =>
        onPick ? <Button key={text} onClick={() => onPick(text)}>{text}</Button> : <q key={text}>{text}</q>
      )}
    </p>
  );
}

export function Warnings({ texts }: { texts: string[] }): VNode | null {
  if (texts.length === 0) return null;
  return <ul class="warnings">{texts.map((text) => <li key={text}>{text}</li>)}</ul>;
}
