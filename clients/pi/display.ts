/** What one session shows: the status segment, the widget with its shortcut, and the overlay. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isKeyRelease, isKeyRepeat, type KeyId, matchesKey, truncateToWidth } from "@earendil-works/pi-tui";
import { Canvas } from "../shared/canvas.ts";
import type { Chat } from "../shared/chat.ts";
import type { Pane } from "../shared/panes.ts";
import type { PiSettings } from "../shared/protocol.ts";
import { NO_FIGURE } from "../shared/segments.ts";
import { memory } from "./memory.ts";
import { showOverlay } from "./overlay.ts";
import { paint, say, statusLine } from "./paint.ts";

const KEY = "costline";
/** A key that types something would be taken from the editor. */
const SHORTCUT = /^((shift\+)?((ctrl|alt|super)\+)+(shift\+)?((ctrl|alt|super)\+)*(\S|[a-z]+\d*)|(shift\+)?f\d+)$/;

export class Display {
  private readonly ctx: ExtensionContext;
  private readonly chat: Chat;
  private settings?: PiSettings;
  private shown?: string;
  private overlay?: AbortController;
  private releaseShortcut?: () => void;

  constructor(ctx: ExtensionContext, chat: Chat) {
    this.ctx = ctx;
    this.chat = chat;
    chat.on("changed", () => this.showStatus());
    if (ctx.mode === "tui") chat.once("settings", (settings) => this.apply(settings));
  }

  async show(pane: Pane): Promise<void> {
    if (this.ctx.mode !== "tui") return say(this.ctx, (await this.chat.request(`costline/${pane}`)).text ?? "");
    if (this.overlay) return;
    this.overlay = new AbortController();
    try {
      await showOverlay(this.ctx, this.chat, pane, this.overlay.signal);
    } finally {
      this.overlay = undefined;
    }
  }

  /** With no choice, it toggles. */
  chooseWidget(wanted = !this.wantsWidget): void {
    if (this.ctx.mode !== "tui") throw new Error("the widget needs Pi's terminal interface");
    memory.widget = wanted;
    this.showWidget();
  }

  close(): void {
    this.overlay?.abort();
    this.releaseShortcut?.();
    if (this.shown) this.ctx.ui.setStatus(KEY, undefined);
    if (this.ctx.mode === "tui") this.ctx.ui.setWidget(KEY, undefined);
  }

  private get wantsWidget(): boolean {
    return memory.widget ?? this.settings?.widget ?? false;
  }

  private apply(settings: PiSettings): void {
    this.settings = settings;
    this.showWidget();
    const shortcut = settings.shortcut.toLowerCase();
    if (SHORTCUT.test(shortcut)) this.listenFor(shortcut as KeyId);
    else if (shortcut !== "off") {
      say(this.ctx, `costline: pi.shortcut must be "off" or a key with ctrl or alt, such as "alt+g"`, "warning");
    }
  }

  /** Pi reads registered shortcuts at start-up, which would have to wait for the server's settings. */
  private listenFor(shortcut: KeyId): void {
    this.releaseShortcut = this.ctx.ui.onTerminalInput((data) => {
      if (!matchesKey(data, shortcut)) return;
      if (!isKeyRelease(data) && !isKeyRepeat(data)) this.chooseWidget();
      return { consume: true };
    });
  }

  private showStatus(): void {
    const { status, failure } = this.chat;
    const line = status ? statusLine(status) : failure ? NO_FIGURE : [];
    const text = this.ctx.mode === "tui" ? paint(line, this.ctx.ui.theme) : line.map((span) => span.text).join("");
    if (this.shown === (text || undefined)) return;
    this.shown = text || undefined;
    this.ctx.ui.setStatus(KEY, this.shown);
  }

  private showWidget(): void {
    if (!this.wantsWidget) {
      this.ctx.ui.setWidget(KEY, undefined);
      return;
    }
    this.ctx.ui.setWidget(
      KEY,
      (tui) => {
        const canvas = new Canvas(this.chat, { view: "widget" }, () => tui.requestRender());
        const refresh = () => canvas.refresh();
        this.chat.on("changed", refresh);
        return {
          render: (width) => canvas.at(width, 1).map((line) => truncateToWidth(paint(line, this.ctx.ui.theme), width)),
          invalidate() {},
          dispose: () => this.chat.off("changed", refresh),
        };
      },
      { placement: this.settings?.placement ?? "belowEditor" },
    );
  }
}
