/** The part of its own modules that the agent lends to a plugin, as far as costline uses them. */

declare module "solid-js" {
  export function createSignal<Value>(value: Value): [() => Value, (next: Value) => void];
  export function createEffect(run: () => void): void;
  export function createMemo<Value>(compute: () => Value): () => Value;
  export function onCleanup(run: () => void): void;
}

declare module "@opentui/solid" {
  export type Element = object;
  export type KeyEvent = {
    name: string;
    sequence: string;
    ctrl: boolean;
    meta: boolean;
    shift: boolean;
    preventDefault(): void;
    stopPropagation(): void;
  };
  export type Renderer = {
    keyInput: {
      prependListener(event: "keypress", listener: (key: KeyEvent) => void): void;
      off(event: "keypress", listener: (key: KeyEvent) => void): void;
    };
    currentFocusedRenderable: { plainText?: string; clear?(): void } | null;
  };
  export function createElement(tag: "box" | "text" | "span"): Element;
  export function setProp(element: Element, name: string, value: unknown): void;
  export function insert(parent: Element, children: unknown): void;
  export function useRenderer(): Renderer;
  export function useTerminalDimensions(): () => { width: number; height: number };
}
