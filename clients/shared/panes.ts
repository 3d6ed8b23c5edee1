/** The trends and the cost pane of a chat, and of the subagents that the user steps into. */

import { Canvas } from "./canvas.ts";
import type { Chat } from "./chat.ts";
import type { Span, Target } from "./protocol.ts";

export type Pane = "trends" | "cost";

/** These work even when the server does not answer. */
const LEAVE = ["escape", "q"];

/** The chat, or one subagent. */
type Place = { pane: Pane; canvases: Record<Pane, Canvas> };

/** `repaint` is called when there is a new frame, and `leave` when the user is done. */
type Host = { repaint(): void; leave(): void };

export class Panes {
  private readonly trail: Place[] = [];
  private place: Place;
  private readonly chat: Chat;
  private readonly host: Host;

  constructor(chat: Chat, pane: Pane, host: Host) {
    this.chat = chat;
    this.host = host;
    this.place = this.visit(pane);
    chat.on("changed", this.refresh);
  }

  get title(): string {
    return `${this.trail.length ? "subagent " : ""}${this.place.pane}`;
  }

  get otherPane(): Pane {
    return this.place.pane === "cost" ? "trends" : "cost";
  }

  lines(width: number, height: number): Span[][] {
    return this.canvas.at(width, height);
  }

  press(key: string): void {
    const outer = LEAVE.includes(key) ? this.trail.pop() : undefined;
    if (outer) this.place = outer;
    else if (key === "tab") this.place.pane = this.otherPane;
    else if ([...LEAVE, "ctrl+c"].includes(key)) this.host.leave();
    else this.canvas.press(key);
    if (outer || key === "tab") this.refresh();
  }

  close(): void {
    this.chat.off("changed", this.refresh);
  }

  private get canvas(): Canvas {
    return this.place.canvases[this.place.pane];
  }

  private readonly refresh = () => this.canvas.refresh();

  private visit(pane: Pane, target?: Target): Place {
    const canvas = (view: Pane) =>
      new Canvas(this.chat, { view, target }, (frame) => {
        if (frame?.open) {
          this.trail.push(this.place);
          this.place = this.visit("cost", frame.open);
        }
        this.host.repaint();
      });
    return { pane, canvases: { cost: canvas("cost"), trends: canvas("trends") } };
  }
}
