/** The newest frame of one view. The agent paints at once from it, while the next is fetched. */

import type { Chat } from "./chat.ts";
import type { Frame, Span, Target } from "./protocol.ts";
import { complaint } from "./sidecar.ts";

const LARGEST = 1000;

export type View = "trends" | "cost" | "widget";

export class Canvas {
  private lines: Span[][] = [];
  private cursor: number | null = null;
  private size = { width: 0, height: 0 };
  private readonly keys: string[] = [];
  private stale = false;
  private busy = false;
  private readonly chat: Chat;
  private readonly subject: { view: View; target?: Target };
  private readonly drawn: (frame?: Frame) => void;

  constructor(chat: Chat, subject: Canvas["subject"], drawn: Canvas["drawn"]) {
    this.chat = chat;
    this.subject = subject;
    this.drawn = drawn;
  }

  /** Until a frame of a new size arrives, the lines may be too wide. */
  at(width: number, height: number): Span[][] {
    const size = { width: Math.min(Math.max(width, 1), LARGEST), height: Math.min(Math.max(height, 1), LARGEST) };
    if (size.width !== this.size.width || size.height !== this.size.height) {
      this.size = size;
      this.refresh();
    }
    return this.lines;
  }

  press(key: string): void {
    this.keys.push(key);
    this.refresh();
  }

  refresh(): void {
    this.stale = true;
    if (!this.busy && this.size.width) void this.draw();
  }

  /** One request at a time, as each key needs the cursor that the last one gave. */
  private async draw(): Promise<void> {
    this.busy = true;
    while (this.stale || this.keys.length) {
      this.stale = false;
      const params = { ...this.subject, ...this.size, cursor: this.cursor, key: this.keys.shift() };
      try {
        if (this.chat.failure) throw this.chat.failure;
        const frame = await this.chat.request("costline/render", params);
        this.lines = frame.lines;
        this.cursor = frame.cursor;
        this.drawn(frame);
      } catch (error) {
        this.lines = [[{ text: complaint(error), style: "warning" }]];
        this.drawn();
      }
    }
    this.busy = false;
  }
}
