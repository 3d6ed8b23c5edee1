/** The trends and the cost pane, over the transcript. */

import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import {
  type Component,
  decodePrintableKey,
  matchesKey,
  parseKey,
  type TUI,
  truncateToWidth,
} from "@earendil-works/pi-tui";
import type { Chat } from "../shared/chat.ts";
import { type Pane, Panes } from "../shared/panes.ts";
import { paint } from "./paint.ts";

const BORDER = { columns: 4, rows: 2 };
const TALLEST = 50;

function keyName(data: string): string | undefined {
  // parseKey does not know every terminal's Home and End, among them those of tmux.
  const name = (["home", "end"] as const).find((key) => matchesKey(data, key)) ?? parseKey(data)?.toLowerCase();
  if (name && /^shift\+[a-z]$/.test(name)) return name.slice(-1).toUpperCase();
  return data.length === 1 && data >= " " ? data : (decodePrintableKey(data) ?? name);
}

class Overlay implements Component {
  private readonly panes: Panes;
  private readonly tui: TUI;
  private readonly theme: Theme;

  constructor(chat: Chat, pane: Pane, tui: TUI, theme: Theme, done: () => void) {
    this.tui = tui;
    this.theme = theme;
    this.panes = new Panes(chat, pane, { repaint: () => tui.requestRender(), leave: done });
  }

  handleInput(data: string): void {
    const key = keyName(data);
    if (key) this.panes.press(key);
  }

  render(width: number): string[] {
    const cells = Math.max(width - BORDER.columns, 1);
    const rows = Math.max(Math.min(this.tui.terminal.rows, TALLEST) - BORDER.rows, 1);
    const lines = this.panes.lines(cells, rows);
    const edge = (text: string) => this.theme.fg("borderMuted", text);
    const rule = (left: string, label: string, right: string) =>
      truncateToWidth(`${edge(`${left}─`)} ${label} ${edge("─".repeat(width))}`, width - 1, "") + edge(right);
    const body = Array.from({ length: rows }, (_, row) => {
      const line = truncateToWidth(paint(lines[row] ?? [], this.theme), cells, "", true);
      return `${edge("│")} ${line} ${edge("│")}`;
    });
    const title = this.theme.bold(this.panes.title);
    const help = `${this.theme.fg("accent", "tab")} ${this.theme.fg("muted", this.panes.otherPane)}`;
    return [rule("╭", title, "╮"), ...body, rule("╰", help, "╯")].map((line) => truncateToWidth(line, width, ""));
  }

  invalidate(): void {}

  dispose(): void {
    this.panes.close();
  }
}

/** Resolves when the user leaves it, or `signal` closes it. */
export function showOverlay(ctx: ExtensionContext, chat: Chat, pane: Pane, signal: AbortSignal): Promise<void> {
  return ctx.ui.custom<void>(
    (tui, theme, _keys, done) => {
      signal.addEventListener("abort", () => done());
      return new Overlay(chat, pane, tui, theme, done);
    },
    { overlay: true, overlayOptions: { width: "100%", anchor: "center" } },
  );
}
