/**
 * The visible part of the grid. Browsers limit an element's height to less than a million rows need, so the scroll
 * track is scaled, and the unscaled position is stored here.
 */
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useLatest } from "../hooks.ts";
import { clamp } from "./selection.ts";

export const ROW_HEIGHT = 28;
/** Firefox's limit is about 17 million pixels, and zooming in lowers every browser's limit. */
const MAX_TRACK_HEIGHT = 4_000_000;

export interface Viewport {
  /** The unscaled scroll offsets, in pixels. */
  top: number;
  left: number;
  width: number;
  /** Excludes the header and the footer. */
  height: number;
  trackHeight: number;
  scrollTo(top: number, left?: number): void;
}

/** `reservedHeight` is the height of the header and the footer, which do not scroll. */
export function useViewport(
  scroller: RefObject<HTMLElement | null>,
  rowCount: number,
  reservedHeight: number,
): Viewport {
  const [box, setBox] = useState({ width: 0, height: 0 });
  const [position, setPosition] = useState({ top: 0, left: 0 });
  const height = Math.max(0, box.height - reservedHeight);
  const trackHeight = Math.min(rowCount * ROW_HEIGHT, MAX_TRACK_HEIGHT);
  const maxTop = Math.max(0, rowCount * ROW_HEIGHT - height);
  const scale = rowCount * ROW_HEIGHT > MAX_TRACK_HEIGHT ? maxTop / (trackHeight - height) : 1;
  const top = Math.min(position.top, maxTop);
  /** The unscaled offset, and the corresponding `scrollTop`. */
  const scrollState = useRef({ top: 0, scrollTop: 0 });

  function scrollTo(requestedTop: number, left?: number): void {
    const element = scroller.current!;
    const top = clamp(requestedTop, 0, maxTop);
    // Scrolling forces a layout.
    if (top === 0 && scrollState.current.top === 0 && left === undefined) return;
    element.scrollTo({ top: top / scale, left });
    scrollState.current = { top, scrollTop: element.scrollTop };
    setPosition({ top, left: element.scrollLeft });
  }

  const handlers = useLatest({
    scroll({ scrollTop, scrollLeft, scrollHeight, clientHeight }: HTMLElement): void {
      if (scrollTop !== scrollState.current.scrollTop) {
        const isAtEnd = scrollTop >= scrollHeight - clientHeight - 1;
        scrollState.current = { top: isAtEnd ? maxTop : Math.max(0, scrollTop * scale), scrollTop };
      }
      setPosition({ top: scrollState.current.top, left: scrollLeft });
    },
    // On a scaled track the browser's own wheel step would skip rows.
    wheel(event: WheelEvent, { scrollLeft }: HTMLElement): void {
      if (scale === 1 || event.ctrlKey || event.shiftKey) return;
      event.preventDefault();
      const unit = [1, ROW_HEIGHT, height][event.deltaMode];
      scrollTo(scrollState.current.top + event.deltaY * unit, scrollLeft + event.deltaX * unit);
    },
  });

  useLayoutEffect(() => {
    const element = scroller.current!;
    const measure = (): void => setBox({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    element.addEventListener("scroll", () => handlers.current.scroll(element));
    element.addEventListener("wheel", (event) => handlers.current.wheel(event, element), { passive: false });
    return () => observer.disconnect();
  }, []);

  // When the row count changes the scale, move the scrollbar thumb so that the same rows stay visible.
  useLayoutEffect(() => scrollTo(scrollState.current.top), [scale]);

  return { top, left: position.left, width: box.width, height, trackHeight, scrollTo };
}
