// Follows the newest chat of each workspace folder, and decides which is on show.

import {
  type Disposable,
  EventEmitter,
  type Memento,
  TabInputText,
  type Uri,
  type WorkspaceFolder,
  window,
  workspace,
} from "vscode";
import { type News, type Server, TOPICS } from "./server";
import { messageOf } from "./text";
import type { Target } from "./wire";

const PINNED = "pinnedChat"; // Its key in the workspace's state.
const STATUS_WIDTH = 72; // Characters. VS Code cuts an item that is wider than two fifths of the window.

export interface Feed extends News {
  target: Target;
  folder?: WorkspaceFolder;
  subscription?: number;
}

export const localFolders = (): WorkspaceFolder[] =>
  (workspace.workspaceFolders ?? []).filter((folder) => folder.uri.scheme === "file");

const folderOf = (file: Uri | undefined): string | undefined => file && workspace.getWorkspaceFolder(file)?.uri.fsPath;

const hasOpenFile = (folder: string | undefined): boolean =>
  window.tabGroups.all.some(({ tabs }) =>
    tabs.some(({ input }) => input instanceof TabInputText && folderOf(input.uri) === folder),
  );

export class Chats {
  /** Fires when another chat is on show, or the one on show has changed. */
  readonly changed = new EventEmitter<void>();
  /** The chat on show, and the folder it was found in. */
  shown: Feed | undefined;
  private feeds: Feed[] = [];
  private editedFolder: string | undefined;

  constructor(
    private readonly server: Server,
    private readonly state: Memento,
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
      window.tabGroups.onDidChangeTabs(() => this.choose()),
    );
  }

  /** The chat that the user picked. It outlasts a reload of the window. */
  get pinned(): Target | undefined {
    return this.state.get(PINNED);
  }

  /** Keeps one chat on show, or with no target goes back to following the newest. */
  async pin(target: Target | undefined): Promise<void> {
    await this.state.update(PINNED, target);
    this.follow();
  }

  private follow(): void {
    const old = this.feeds;
    const wanted: Feed[] = this.pinned
      ? [{ target: this.pinned }]
      : localFolders().map((folder) => ({ target: { cwd: folder.uri.fsPath }, folder }));
    this.feeds = this.server.isRunning ? wanted : [];
    for (const feed of this.feeds) this.subscribe(feed).catch((error) => this.onRefusal(feed, error));
    for (const feed of old) this.server.unsubscribe(feed.subscription);
    this.shown = undefined;
    this.changed.fire();
  }

  private async subscribe(feed: Feed): Promise<void> {
    const params = { target: feed.target, topics: [...TOPICS], width: STATUS_WIDTH, alerts: true };
    feed.subscription = (await this.server.request("costline/subscribe", params)).subscription;
    if (!this.feeds.includes(feed)) this.server.unsubscribe(feed.subscription);
  }

  /** A pinned chat that can no longer be opened would otherwise leave the status bar empty after every reload. */
  private async onRefusal(feed: Feed, error: unknown): Promise<void> {
    this.server.log.error(messageOf(error));
    if (!feed.folder && this.feeds.includes(feed) && this.server.isRunning) await this.pin(undefined);
  }

  /** The chat in the folder being edited. With no such folder, or no chat in it, the one last active in any folder. */
  private choose(updated?: Feed): void {
    // A panel or terminal has no folder, so the last file's folder holds for as long as a file of it is open.
    const lingering = hasOpenFile(this.editedFolder) ? this.editedFolder : undefined;
    this.editedFolder = folderOf(window.activeTextEditor?.document.uri) ?? lingering;
    const known = this.feeds.filter((feed) => feed.status);
    const recency = (feed: Feed) => feed.status?.session?.updated ?? 0;
    const best =
      known.find((feed) => feed.status?.session && feed.folder?.uri.fsPath === this.editedFolder) ??
      known.toSorted((first, second) => recency(second) - recency(first))[0];
    if (best !== this.shown || (best && best === updated)) {
      this.shown = best;
      this.changed.fire();
    }
  }
}
