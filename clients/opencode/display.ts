/** What the plugin shows and answers in the terminal. `Host` hides how the agent's versions differ. */

import { type Element, type KeyEvent, useRenderer, useTerminalDimensions } from "@opentui/solid";
import { createEffect, createMemo, createSignal, onCleanup } from "solid-js";
import { Chat } from "../shared/chat.ts";
import { type Pane, Panes } from "../shared/panes.ts";
import type { Span } from "../shared/protocol.ts";
import { besideTheFooter, NO_FIGURE } from "../shared/segments.ts";
import { complaint } from "../shared/sidecar.ts";
import { type Colours, element, paint } from "./paint.ts";

export type Host = {
  directory: string;
  /** The session on the screen. It is reactive. */
  session(): string | undefined;
  colours(): Colours;
  toast(message: string, variant: "info" | "warning" | "error"): void;
  /** In the widest dialog that the agent has. */
  openDialog(render: () => Element): void;
  closeDialog(): void;
  /** Gives nothing if the user cancels. */
  ask(title: string, description: string, placeholder: string): Promise<string | undefined>;
};

export type Command = { name: string; description: string; run(words?: string): void };

const DIALOG = { widest: 116, margin: 2, padding: 2, shareOfHeight: 3 / 4, ownRows: 4 };

function keyName({ name, sequence, ctrl, meta, shift }: KeyEvent): string {
  if (ctrl || meta) return `${ctrl ? "ctrl" : "alt"}+${name}`;
  if (sequence.length === 1 && sequence >= " ") return sequence;
  const key = name === "return" ? "enter" : name;
  if (!shift) return key;
  return key.length === 1 ? key.toUpperCase() : `shift+${key}`;
}

/** Until the calling component goes, `take` sees each key before the agent does, and says whether it was its own. */
export function interceptKeys(take: (key: string) => boolean): void {
  const { keyInput } = useRenderer();
  function listener(event: KeyEvent): void {
    if (!take(keyName(event))) return;
    event.preventDefault();
    event.stopPropagation();
  }
  keyInput.prependListener("keypress", listener);
  onCleanup(() => keyInput.off("keypress", listener));
}

export class Display {
  readonly commands: Command[] = [
    { name: "cost", description: "What this chat has cost, subagents included", run: () => this.show("cost") },
    { name: "trends", description: "Context, effort, tokens and cost per call", run: () => this.show("trends") },
    { name: "budget", description: "Show or set a cap", run: (words) => void this.budget(words) },
  ];
  private readonly host: Host;
  private readonly chat: Chat;
  private readonly statusLine: () => Span[];

  constructor(host: Host) {
    this.host = host;
    const chat = new Chat(host.directory);
    this.chat = chat;
    const [statusLine, setStatusLine] = createSignal<Span[]>([]);
    this.statusLine = statusLine;
    chat.on("changed", () => {
      setStatusLine(this.currentStatus());
      const mayHaveNotice = chat.status?.budgets.some(({ level, spent }) => level === "warning" || spent.unpricedCalls);
      if (mayHaveNotice) this.showNotice().catch(() => {});
    });
    chat.on("problem", (text) => host.toast(text, "warning"));
    chat.on("down", (why) => host.toast(`${complaint(why)}. No cap is checked until costline works again.`, "warning"));
  }

  /** Call it in a component that lasts as long as the plugin. */
  followSession(): void {
    const session = createMemo(() => this.host.session());
    createEffect(() => {
      const sessionId = session();
      this.chat.follow(sessionId ? { sessionId } : undefined);
    });
  }

  status(): Element {
    const line = () => (this.statusLine().length ? paint(this.statusLine(), this.host.colours()) : undefined);
    return element("box", { flexShrink: 0 }, line);
  }

  close(): void {
    this.chat.close();
  }

  private currentStatus(): Span[] {
    const { status, failure } = this.chat;
    if (!status) return failure ? NO_FIGURE : [];
    const total = `${status.subagents ? "incl " : ""}${status.inclusive.text}`;
    return besideTheFooter(status, status.inclusive.label === "absent" ? [] : [{ text: total, style: "accent" }]);
  }

  private async showNotice(): Promise<void> {
    const { notice } = await this.chat.request("costline/gate", { command: "/budget" });
    if (notice) this.host.toast(notice, "warning");
  }

  private show(pane: Pane): void {
    if (this.host.session()) this.host.openDialog(() => this.panes(pane));
    else this.host.toast(`costline: /${pane} is about a chat; start or open one first`, "info");
  }

  private panes(first: Pane): Element {
    const [frames, setFrames] = createSignal(0);
    let count = 0;
    const panes = new Panes(this.chat, first, { repaint: () => setFrames(++count), leave: this.host.closeDialog });
    onCleanup(() => panes.close());
    interceptKeys((key) => {
      panes.press(key);
      setFrames(++count);
      return true;
    });
    const terminal = useTerminalDimensions();
    return element("box", { paddingLeft: DIALOG.padding, paddingRight: DIALOG.padding, paddingBottom: 1 }, () => {
      frames();
      const width = Math.min(terminal().width - DIALOG.margin, DIALOG.widest) - 2 * DIALOG.padding;
      const height = Math.max(Math.floor(terminal().height * DIALOG.shareOfHeight) - DIALOG.ownRows, 1);
      const heading: Span[] = [
        { text: panes.title, style: "strong" },
        { text: "  tab", style: "accent" },
        { text: ` ${panes.otherPane}`, style: "muted" },
      ];
      const lines = panes.lines(width, height);
      const body = Array.from({ length: height }, (_, row) => lines[row] ?? []);
      return [heading, ...body].map((line) => paint(line, this.host.colours()));
    });
  }

  /** With no words, it shows the caps and asks for a change. */
  private async budget(words?: string): Promise<void> {
    try {
      let typed = words?.trim();
      if (!typed) {
        const { text } = await this.chat.request("costline/budget", { typed: "" });
        typed = (await this.host.ask("Budget", text, "2.50, +1, off, day 20, week 50, month 200"))?.trim();
      }
      if (typed) this.host.toast((await this.chat.request("costline/budget", { typed })).text, "info");
    } catch (error) {
      this.host.toast(complaint(error), "error");
    }
  }
}
