import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type ApiError, toApiError } from "./reply.ts";

/** Under continuous writes, reloading takes at most a quarter of the server's time. */
const DELAY_PER_LOAD_TIME = 3;

export interface LoadState<Data> {
  data?: Data;
  error?: ApiError;
}

/**
 * Calls `load`, if it is given. A change of `dependencies` discards the result and loads again. A change of `revision`
 * loads again, and keeps the previous result until then.
 */
export function useLoad<Data>(
  load: ((signal: AbortSignal) => Promise<Data>) | undefined,
  dependencies: unknown[],
  revision?: unknown,
): LoadState<Data> {
  const job = useMemo(
    () => ({ controller: new AbortController(), isStale: false, isRunning: false, nextStartTime: 0 }),
    [JSON.stringify([dependencies, load !== undefined])],
  );
  const [state, setState] = useState<LoadState<Data> & { job?: object }>({});
  const latestLoad = useLatest(load);

  useLayoutEffect(() => () => job.controller.abort(), [job]);
  useLayoutEffect(() => {
    job.isStale = true;
    if (!job.isRunning) runJob();
  }, [job, revision]);

  async function runJob(): Promise<void> {
    const { signal } = job.controller;
    for (job.isRunning = true; job.isStale;) {
      const delayMs = job.nextStartTime - performance.now();
      if (delayMs > 0) await new Promise((resolve) => setTimeout(resolve, delayMs));
      if (signal.aborted || !latestLoad.current) break;
      job.isStale = false;
      const startTime = performance.now();
      const result: LoadState<Data> = await latestLoad.current(signal).then(
        (data) => ({ data }),
        (thrown) => ({ error: toApiError(thrown) }),
      );
      job.nextStartTime = performance.now() + (performance.now() - startTime) * DELAY_PER_LOAD_TIME;
      if (signal.aborted) break;
      // A transient failure keeps the previous data, so that the view and its open editor stay mounted.
      const isTransient = result.error?.fields.code === "unavailable";
      setState((previous) =>
        isTransient && previous.job === job && previous.data ? previous : { ...result, job }
      );
    }
    job.isRunning = false;
  }

  return state.job === job ? state : {};
}

export interface Action {
  isRunning: boolean;
  error?: ApiError;
  /** Does nothing while a previous `task` is running. */
  run(task: () => Promise<unknown>): Promise<void>;
}

/** Tracks an asynchronous action that the user starts. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isRunning: false });
  const isRunning = useRef(false);
  return {
    ...state,
    async run(task) {
      if (isRunning.current) return;
      isRunning.current = true;
      setState({ isRunning: true });
      const error = await task().then(() => undefined, toApiError);
      isRunning.current = false;
      setState({ isRunning: false, error });
    },
  };
}

/** Returns a ref that holds the `value` of the latest render. */
export function useLatest<T>(value: T): { current: T } {
  const ref = useRef(value);
  ref.current = value;
  return ref;
}

export function useDocumentEvent<Name extends keyof DocumentEventMap>(
  name: Name,
  listener: (event: DocumentEventMap[Name]) => void,
): void {
  const latestListener = useLatest(listener);
  useLayoutEffect(() => {
    const handleEvent = (event: DocumentEventMap[Name]): void => latestListener.current(event);
    document.addEventListener(name, handleEvent);
    return () => document.removeEventListener(name, handleEvent);
  }, [name]);
}

/** Returns `value` once it has been unchanged for `delayMs`. */
export function useDebounced<T>(value: T, delayMs: number): T {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), delayMs);
    return () => clearTimeout(timer);
  }, [value]);
  return debounced;
}

/** Returns a counter that increments every `intervalMs`, for state that changes without a change log entry. */
export function useTick(intervalMs: number): number {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((count) => count + 1), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return tick;
}
