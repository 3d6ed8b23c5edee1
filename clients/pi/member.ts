/** One session of this process: a chat, or a worker that spends on a chat's behalf. */

import { existsSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { type ExtensionContext, getAgentDir } from "@earendil-works/pi-coding-agent";
import { encodeLineage, LINEAGE_VARIABLE, type Lineage } from "./lineage.ts";
import { memory } from "./memory.ts";
import { TINTINWEB_NAME, UsageFile, usageFileName } from "./usage-file.ts";

type Manager = ExtensionContext["sessionManager"];

/** Within a chat's own folder, or within Pi's for chats that have no file. */
const USAGE_FOLDER = "costline-usage";

function ownFolder(file: string): string {
  return file.replace(/\.jsonl$/, "");
}

export class Member {
  readonly id: string;
  private readonly manager: Manager;
  /** A chat has none. */
  private above?: Lineage;
  /** How many entries it had when it began to work here. */
  private earlierEntries?: number;
  private usageFile?: UsageFile;
  /** Whether the whole extension runs in it, and asks its own server before each turn. */
  isOpenChat = false;

  private constructor(manager: Manager) {
    this.manager = manager;
    this.id = manager.getSessionId();
    this.above = memory.running.getStore()?.lineageOfChildren ?? memory.inherited ?? this.lineageOfStrayRun;
    if (this.isOlderChat) this.above = undefined;
  }

  static of(manager: Manager): Member {
    const known = memory.members.get(manager);
    // A session with no file is forked within its own manager.
    const member = known?.id === manager.getSessionId() ? known : new Member(manager);
    memory.members.set(manager, member);
    return member;
  }

  get isWorker(): boolean {
    return this.above !== undefined;
  }

  get cwd(): string {
    return this.manager.getCwd();
  }

  /** Where costline finds its calls. It need not exist yet. */
  get file(): string {
    return this.ownFile ?? this.usagePath;
  }

  get chatFile(): string {
    return this.above?.chat ?? this.file;
  }

  get lineageOfChildren(): Lineage {
    return { parent: this.file, chat: this.chatFile };
  }

  /** Whether any worker of its chat has a usage file, whose calls a tool's result may then repeat. */
  get hasUsageFiles(): boolean {
    return existsSync(join(ownFolder(this.chatFile), USAGE_FOLDER));
  }

  openAsChat(): void {
    this.above = undefined;
    this.isOpenChat = true;
    memory.chat = this;
    memory.inherited = undefined;
    process.env[LINEAGE_VARIABLE] = encodeLineage(this.lineageOfChildren);
  }

  /** Before it does any work. By then it has been opened as a chat, if it is one. */
  settle(): void {
    this.earlierEntries ??= this.manager.getEntries().length;
    if (!this.above && !this.isOpenChat && memory.chat !== this && !this.isOlderChat) {
      this.above = memory.chat?.lineageOfChildren;
    }
    const header = this.manager.getHeader();
    // A file that names no parent would be taken for the chat that was last prompted in its folder.
    if (this.above && header && this.ownFile && !existsSync(this.ownFile)) header.parentSession ??= this.above.parent;
  }

  /** Writes down its newest calls, unless Pi keeps them where costline counts them for the chat. */
  record(): void {
    if (this.earlierEntries === undefined || this.id !== this.manager.getSessionId() || this.isCounted) return;
    this.usageFile ??= new UsageFile(this.usagePath, this.manager, this.above?.parent, this.earlierEntries);
    this.usageFile.catchUp();
  }

  private get ownFile(): string | undefined {
    const file = this.manager.getSessionFile();
    return file && resolve(file);
  }

  private get usagePath(): string {
    const folder = this.above ? ownFolder(this.above.chat) : getAgentDir();
    return join(folder, USAGE_FOLDER, usageFileName(this.manager));
  }

  private get isCounted(): boolean {
    const own = this.ownFile;
    if (!own) return false;
    if (!this.above || own.startsWith(ownFolder(this.above.chat) + sep)) return true;
    const namesItsParent = this.manager.getHeader()?.parentSession === this.above.chat;
    return namesItsParent && TINTINWEB_NAME.test(this.manager.getSessionName() ?? "");
  }

  /** A chat of the user's that a script continues. Its history must not become another chat's. */
  private get isOlderChat(): boolean {
    if (!this.ownFile || this.manager.getHeader()?.parentSession || existsSync(this.usagePath)) return false;
    if (this.above && this.isCounted) return false;
    return this.manager.getEntries().some((entry) => entry.type === "message" && entry.message.role === "assistant");
  }

  /** pi-subagents can start a run with an environment of its own. */
  private get lineageOfStrayRun(): Lineage | undefined {
    const parent = this.manager.getHeader()?.parentSession;
    return parent && process.env.PI_SUBAGENT_CHILD === "1" ? { parent, chat: parent } : undefined;
  }
}
