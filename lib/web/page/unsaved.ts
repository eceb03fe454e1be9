/** Makes the browser ask for confirmation before a reload or a closed tab discards unsaved input. */
import { useLayoutEffect } from "preact/hooks";
import { useLatest } from "./hooks.ts";

const predicates = new Set<() => boolean>();

addEventListener("beforeunload", (event) => hasUnsavedInput() && event.preventDefault());

export function hasUnsavedInput(): boolean {
  return [...predicates].some((isUnsaved) => isUnsaved());
}

/** Registers `isUnsaved`, and returns a function that unregisters it. */
export function trackUnsavedInput(isUnsaved: () => boolean): () => void {
  predicates.add(isUnsaved);
  return () => predicates.delete(isUnsaved);
}

export function useUnsavedInput(isUnsaved: boolean): void {
  const latest = useLatest(isUnsaved);
  useLayoutEffect(() => trackUnsavedInput(() => latest.current), []);
}

export function disableUnloadPrompt(): void {
  predicates.clear();
}
