/** The status, for an agent that has a footer of its own. */

import type { Span, Status } from "./protocol.ts";

/** The agent's footer already has the context, the model and the effort. */
const BESIDE_THE_FOOTER = ["budget", "windows", "today", "burn"];

export const NO_FIGURE: Span[] = [{ text: "costline —", style: "warning" }];

/** `first` comes before the segments. */
export function besideTheFooter(status: Status, first: Span[]): Span[] {
  const segments = status.segments
    .filter(({ name }) => BESIDE_THE_FOOTER.includes(name))
    .map(({ text, level }): Span => ({ text, style: level === "ok" ? "faint" : level }));
  const separator: Span = { text: " · ", style: "faint" };
  return [...first, ...segments].flatMap((span, index) => (index ? [separator, span] : [span]));
}
