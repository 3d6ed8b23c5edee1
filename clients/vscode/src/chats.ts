// Follows the newest chat of each workspace folder, and decides which is on show.

import { type Disposable, EventEmitter, type WorkspaceFolder, window, workspace } from "vscode";
import { type News, type Server, TOPICS } from "./server";
import { messageOf } from "./text";
import type { Target } from "./wire";

export interface Feed extends News {
  target: Target;
  folder?: WorkspaceFolder;
  subscription?: number;
}

export const localFolders = (): WorkspaceFolder[] =>
  (workspace.workspaceFolders ?? []).filter((folder) => folder.uri.scheme === "file");

export class Chats {
  /** Fires when another chat is on show, or the one on show has changed. */
  readonly changed = new EventEmitter<void>();
  /** The chat on show, and the folder it was found in. */
  shown: Feed | undefined;
  private feeds: Feed[] = [];
  private picked: Target | undefined;
  private activeFolder: string | undefined;

  constructor(
    private readonly server: Server,
    disposables: Disposable[],
  ) {
    disposables.push(
      server.stateChanged.event(() => {
        this.feeds = [];
        this.follow();
      }),
      server.pushed.event(([subscription, news]) => {
        const feed = this.feeds.find((each) => each.subscription === subscription);
        if (feed) this.choose(Object.assign(feed, news));
      }),
      workspace.onDidChangeWorkspaceFolders(() => this.follow()),
      window.onDidChangeActiveTextEditor(() => this.choose()),
    );
  }

  /** Shows one chat, or with no target goes back to following the newest. */
  pick(target: Target | undefined): void {
    this.picked = target;
    this.follow();
  }

  private follow(): void {
    const old = this.feeds;
    const wanted: Feed[] = this.picked
      ? [{ target: this.picked }]
      : localFolders().map((folder) => ({ target: { cwd: folder.uri.fsPath }, folder }));
    this.feeds = this.server.isRunning ? wanted : [];
    for (const feed of this.feeds) this.subscribe(feed).catch((error) => this.server.log.error(messageOf(error)));
    for (const feed of old) this.unsubscribe(feed);
    this.shown = undefined;
    this.changed.fire();
  }

  private async subscribe(feed: Feed): Promise<void> {
    const params = { target: feed.target, topics: [...TOPICS] };
    feed.subscription = (await this.server.request("costline/subscribe", params)).subscription;
    if (!this.feeds.includes(feed)) this.unsubscribe(feed);
  }

  private unsubscribe({ subscription }: Feed): void {
    // It can fail only if the server has gone, and the subscription with it.
    if (subscription !== undefined)
      this.server.request("costline/unsubscribe", { subscription }).catch(() => undefined);
  }

  /** The chat in the folder being edited, or if that has none, the one last active in any folder. */
  private choose(updated?: Feed): void {
    // A panel or terminal has no folder, so the last file's folder holds.
    const file = window.activeTextEditor?.document.uri;
    this.activeFolder = (file && workspace.getWorkspaceFolder(file)?.uri.fsPath) ?? this.activeFolder;
    const known = this.feeds.filter((feed) => feed.status);
    const recency = (feed: Feed) => feed.status?.session?.updated ?? 0;
    const best =
      known.find((feed) => feed.status?.session && feed.folder?.uri.fsPath === this.activeFolder) ??
      known.toSorted((first, second) => recency(second) - recency(first))[0];
    if (best !== this.shown || (best && best === updated)) {
      this.shown = best;
      this.changed.fire();
    }
  }
}
