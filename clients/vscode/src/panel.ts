// The panel that shows the server's HTML page, which brings its own content security policy.

import { randomUUID } from "node:crypto";
import { ViewColumn, type WebviewPanel, window } from "vscode";
import type { Chats } from "./chats";
import { refresher } from "./refresher";
import type { Server } from "./server";
import { messageOf } from "./text";

export class Panel {
  private panel: WebviewPanel | undefined;
  /** The chat whose page is loaded: its file, or null if there is no chat. */
  private loaded: string | null | undefined;
  readonly refresh = refresher(
    () => this.load(),
    (error) => this.server.log.error(messageOf(error)),
  );

  constructor(
    private readonly server: Server,
    private readonly chats: Chats,
  ) {}

  show(): void {
    if (this.server.problem) throw new Error(this.server.problem);
    if (!this.chats.shown && this.server.isRunning) throw new Error("open a folder or pick a chat first");
    if (this.panel) {
      this.panel.reveal();
      return;
    }
    this.panel = window.createWebviewPanel("costline", "Cost", ViewColumn.Active, {
      enableScripts: true,
      enableForms: false,
      localResourceRoots: [],
      retainContextWhenHidden: true, // The cursor lives in the page.
    });
    this.panel.onDidChangeViewState(this.refresh);
    this.panel.onDidDispose(() => {
      this.panel = this.loaded = undefined;
    });
    this.refresh();
  }

  private async load(): Promise<void> {
    const panel = this.panel;
    const status = this.chats.shown?.status;
    if (panel) panel.title = this.server.problem ? "Cost (stopped)" : "Cost";
    if (!panel?.visible || !status) return;
    const { html } = await this.server.request("costline/page", {
      subscription: status.subscription,
      nonce: randomUUID(),
    });
    if (panel !== this.panel) return;
    const file = status.session?.file ?? null;
    if (file === this.loaded) {
      await panel.webview.postMessage({ type: "costline.update", html });
    } else {
      panel.webview.html = html;
      this.loaded = file;
    }
  }

  dispose(): void {
    this.panel?.dispose();
  }
}
