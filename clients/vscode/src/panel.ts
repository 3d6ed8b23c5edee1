// A panel that shows one of the server's HTML pages, which bring their own content security policy.

import { randomUUID } from "node:crypto";
import { type Disposable, EventEmitter, ViewColumn, type WebviewPanel, window } from "vscode";
import { refresher } from "./refresher";
import type { Server } from "./server";
import { htmlText, messageOf } from "./text";
import type { PageParams, Target } from "./wire";

const WEBVIEW_OPTIONS = { enableScripts: true, enableForms: false, localResourceRoots: [] };

type PageMessage = { type: "costline.open"; target: Target } | { type: "costline.report"; period: string };

/** What a panel is to show just now. */
export interface Content {
  title: string;
  /** Undefined while there is nothing to ask for. */
  page?: PageParams;
  /** While this stays the same, a newer page updates the open one, and the reader keeps their place. */
  subject?: string;
}

const notice = (text: string): string =>
  `<meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${htmlText(text)}</p>`;

/** At most one of each kind is open. VS Code brings it back after a reload. */
export abstract class Panel implements Disposable {
  /** Fires when the reader chose something in the page that another panel shows. */
  readonly asked = new EventEmitter<PageMessage>();
  private panel: WebviewPanel | undefined;
  private loaded: Content | undefined;
  private readonly registration: Disposable;
  readonly refresh = refresher(
    () => this.load(),
    (error) => this.showNotice(`costline: ${messageOf(error)}`),
  );

  constructor(
    protected readonly server: Server,
    private readonly viewType: string,
  ) {
    this.registration = window.registerWebviewPanelSerializer(viewType, {
      deserializeWebviewPanel: async (panel) => this.adopt(panel),
    });
    server.stateChanged.event(this.refresh);
  }

  protected abstract content(): Content;

  /** The panel has come into sight or gone out of it. */
  protected onViewChanged(): void {
    this.refresh();
  }

  protected get isVisible(): boolean {
    return this.panel?.visible ?? false;
  }

  show(): void {
    if (this.panel) {
      this.panel.reveal();
      return;
    }
    // The cursor lives in the page.
    const options = { ...WEBVIEW_OPTIONS, retainContextWhenHidden: true };
    this.adopt(window.createWebviewPanel(this.viewType, this.content().title, ViewColumn.Active, options));
  }

  private adopt(panel: WebviewPanel): void {
    // A restored panel wakes only when its tab is first shown, and by then another may have been opened.
    this.panel?.dispose();
    this.panel = panel;
    panel.webview.options = WEBVIEW_OPTIONS;
    panel.onDidChangeViewState(() => this.onViewChanged());
    panel.webview.onDidReceiveMessage((message) => this.asked.fire(message));
    panel.onDidDispose(() => {
      this.panel = this.loaded = undefined;
      this.onViewChanged();
    });
    this.onViewChanged();
  }

  private showNotice(text: string): void {
    this.loaded = undefined;
    if (this.panel) this.panel.webview.html = notice(text);
  }

  private async load(): Promise<void> {
    const panel = this.panel;
    if (!panel) return;
    const content = this.content();
    panel.title = this.server.problem ? `${content.title} (stopped)` : content.title;
    // Old figures would pass for live ones.
    if (this.server.problem) return this.showNotice(`costline stopped: ${this.server.problem}. Retrying.`);
    if (!this.server.isRunning) return this.showNotice("Starting…");
    if (!content.page) return this.showNotice("Waiting for a chat…");
    if (!panel.visible) return;
    const { html } = await this.server.request("costline/page", { ...content.page, nonce: randomUUID() });
    if (panel !== this.panel) return;
    if (this.loaded && this.loaded.subject === content.subject) {
      await panel.webview.postMessage({ type: "costline.update", html });
    } else {
      panel.webview.html = html;
      this.loaded = content;
    }
  }

  /** The panel itself is left open, so that VS Code restores it. */
  dispose(): void {
    this.registration.dispose();
  }
}
