/** The server's lines as the agent's elements, in its theme. */

import { createElement, type Element, insert, setProp } from "@opentui/solid";
import type { Span, Style } from "../shared/protocol.ts";

/** The agent's own colour values. */
export type Colours = Record<Exclude<Style, "strong" | "selected"> | "background", unknown>;

/** `children` may be a function, which the agent runs again when anything that it reads has changed. */
export function element(tag: "box" | "text" | "span", properties: object, children: unknown): Element {
  const made = createElement(tag);
  for (const [name, value] of Object.entries(properties)) setProp(made, name, value);
  insert(made, children);
  return made;
}

function look(style: Style, colours: Colours): object {
  if (style === "strong") return { fg: colours.text, bold: true };
  if (style === "selected") return { fg: colours.background, bg: colours.text };
  return { fg: colours[style] };
}

export function paint(line: Span[], colours: Colours): Element {
  const spans = line.map(({ text, style }) => element("span", { style: look(style, colours) }, text));
  return element("text", { wrapMode: "none", height: 1, flexShrink: 0 }, spans);
}
