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
import { Canvas } from "./canvas.ts";
import type { Chat } from "./chat.ts";
import { paint } from "./paint.ts";
import type { Target } from "./protocol.ts";

export type Pane = "trends" | "cost";

const BORDER = { columns: 4, rows: 2 };
const TALLEST = 50;
/** These work even when the server does not answer. */
const LEAVE = ["escape", "q"];

/** The chat, or a subagent that the user stepped into. */
type Place = { pane: Pane; canvases: Record<Pane, Canvas> };

function keyName(data: string): string | undefined {
  // parseKey does not know every terminal's Home and End, among them those of tmux.
  const name = (["home", "end"] as const).find((key) => matchesKey(data, key)) ?? parseKey(data)?.toLowerCase();
  if (name && /^shift\+[a-z]$/.test(name)) return name.slice(-1).toUpperCase();
  return data.length === 1 && data >= " " ? data : (decodePrintableKey(data) ?? name);
}

class Overlay implements Component {
  private readonly trail: Place[] = [];
  private place: Place;
  private readonly chat: Chat;
  private readonly tui: TUI;
  private readonly theme: Theme;
  private readonly done: () => void;

  constructor(chat: Chat, pane: Pane, tui: TUI, theme: Theme, done: () => void) {
    this.chat = chat;
    this.tui = tui;
    this.theme = theme;
    this.done = done;
    this.place = this.visit(pane);
    chat.on("changed", this.refresh);
  }

  private get canvas(): Canvas {
    return this.place.canvases[this.place.pane];
  }

  private get otherPane(): Pane {
    return this.place.pane === "cost" ? "trends" : "cost";
  }

  private readonly refresh = () => this.canvas.refresh();

  private visit(pane: Pane, target?: Target): Place {
    const canvas = (view: Pane) =>
      new Canvas(this.chat, { view, target }, (frame) => {
        if (frame?.open) {
          this.trail.push(this.place);
          this.place = this.visit("cost", frame.open);
        }
        this.tui.requestRender();
      });
    return { pane, canvases: { cost: canvas("cost"), trends: canvas("trends") } };
  }

  handleInput(data: string): void {
    const key = keyName(data);
    const outer = key && LEAVE.includes(key) ? this.trail.pop() : undefined;
    if (outer) this.place = outer;
    else if (key === "tab") this.place.pane = this.otherPane;
    else if (key && [...LEAVE, "ctrl+c"].includes(key)) this.done();
    else if (key) this.canvas.press(key);
    if (outer || key === "tab") this.refresh();
  }

  render(width: number): string[] {
    const cells = Math.max(width - BORDER.columns, 1);
    const rows = Math.max(Math.min(this.tui.terminal.rows, TALLEST) - BORDER.rows, 1);
    const lines = this.canvas.at(cells, rows);
    const edge = (text: string) => this.theme.fg("borderMuted", text);
    const rule = (left: string, label: string, right: string) =>
      truncateToWidth(`${edge(`${left}─`)} ${label} ${edge("─".repeat(width))}`, width - 1, "") + edge(right);
    const body = Array.from({ length: rows }, (_, row) => {
      const line = truncateToWidth(paint(lines[row] ?? [], this.theme), cells, "", true);
      return `${edge("│")} ${line} ${edge("│")}`;
    });
    const title = this.theme.bold(`${this.trail.length ? "subagent " : ""}${this.place.pane}`);
    const help = `${this.theme.fg("accent", "tab")} ${this.theme.fg("muted", this.otherPane)}`;
    return [rule("╭", title, "╮"), ...body, rule("╰", help, "╯")].map((line) => truncateToWidth(line, width, ""));
  }

  invalidate(): void {}

  dispose(): void {
    this.chat.off("changed", this.refresh);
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
