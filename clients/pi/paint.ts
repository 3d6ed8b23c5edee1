/** The server's styles in Pi's theme, and text for the user in any mode. */

import { writeFileSync } from "node:fs";
import type { ExtensionContext, Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { Span, Status, Style } from "../shared/protocol.ts";
import { besideTheFooter } from "../shared/segments.ts";

const COLOURS: Partial<Record<Style, ThemeColor>> = {
  muted: "muted",
  faint: "dim",
  accent: "accent",
  info: "mdLink",
  special: "customMessageLabel",
  ok: "success",
  warning: "warning",
  error: "error",
};

export function paint(line: Span[], theme: Theme): string {
  const painted = line.map(({ text, style }) => {
    if (style === "strong") return theme.bold(text);
    // Some themes have no background for a selection.
    if (style === "selected") return theme.inverse(text);
    return COLOURS[style] ? theme.fg(COLOURS[style], text) : text;
  });
  return painted.join("");
}

export function statusLine(status: Status): Span[] {
  const inclusive: Span[] = status.subagents ? [{ text: `incl ${status.inclusive.text}`, style: "accent" }] : [];
  return besideTheFooter(status, inclusive);
}

/** Never through the session, which the model reads. */
export function say(ctx: ExtensionContext, text: string, level: "info" | "warning" | "error" = "info"): void {
  if (ctx.hasUI) ctx.ui.notify(text, level);
  // Pi diverts process.stdout, and in JSON mode the real one is for events alone.
  else writeFileSync(ctx.mode === "print" && level === "info" ? 1 : 2, `${text}\n`);
}
