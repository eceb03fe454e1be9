import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { Button, joinClasses } from "./widgets.tsx";

interface Props<Item> {
  items: Item[];
  getKey(item: Item): string | number;
  renderItem(item: Item): ComponentChildren;
  class?: string;
  /** Rendered after the items. */
  children?: ComponentChildren;
}

/**
 * A list whose items keep their positions while the pointer is over it, so that a click cannot hit an item that has
 * just replaced another. Meanwhile a removed item stays, disabled, and an item that would be inserted before an
 * existing one is withheld.
 */
export function StableList<Item>({ items, getKey, renderItem, children, ...props }: Props<Item>): VNode {
  const container = useRef<HTMLDivElement>(null);
  const displayed = useRef<Item[]>([]);
  const [, setRenderCount] = useState(0);
  const itemsByKey = new Map(items.map((item) => [getKey(item), item]));

  // A touch screen has no hover state that precedes the tap.
  if (container.current?.matches(":hover") || matchMedia("(hover: none)").matches) {
    const displayedKeys = new Set(displayed.current.map(getKey));
    const appended = items.slice(items.findLastIndex((item) => displayedKeys.has(getKey(item))) + 1);
    displayed.current = [
      ...displayed.current.map((item) => itemsByKey.get(getKey(item)) ?? item),
      ...appended,
    ];
  } else displayed.current = items;

  const withheldCount = items.length -
    displayed.current.filter((item) => itemsByKey.has(getKey(item))).length;
  const synchronize = (): void => {
    displayed.current = items;
    setRenderCount((count) => count + 1);
  };

  return (
    <div
      ref={container}
      class={joinClasses("stable-list", props.class)}
      onPointerLeave={({ pointerType }) => pointerType !== "touch" && synchronize()}
    >
      {withheldCount > 0 && (
        <div class="withheld">
          <Button kind="primary" onClick={synchronize}>Show {withheldCount} new</Button>
        </div>
      )}
      {displayed.current.map((item) => {
        const isRemoved = !itemsByKey.has(getKey(item));
        return (
          <div key={getKey(item)} class={joinClasses("list-item", isRemoved && "removed")}>
            <div inert={isRemoved} aria-hidden={isRemoved}>{renderItem(item)}</div>
          </div>
        );
      })}
      {children}
    </div>
  );
}
