/** A session file with the figures of a session and none of its words, for one whose calls a cap could not see. */

import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";

type Manager = ExtensionContext["sessionManager"];

/** How @tintinweb/pi-subagents names a child. It ties the child to what the parent's file says of it. */
export const TINTINWEB_NAME = /^.{1,200}#[\w-]{8}$/;
/** The type of a custom entry, after which the `usage` of a tool's result can repeat calls that are in usage files. */
export const MAY_REPEAT = "costline-usage-files";

const ENTRY_FIELDS = ["type", "id", "timestamp", "kind", "provider", "model", "usage", "customType"];
const REPLY_FIELDS = ["provider", "model", "responseModel", "stopReason", "thinkingLevel"];
const MESSAGE_FIELDS = ["role", "timestamp", "usage", "durationMs", "toolName", "isError", ...REPLY_FIELDS];

export function usageFileName(manager: Manager): string {
  const began = manager.getHeader()?.timestamp ?? "";
  return `${began}_${manager.getSessionId()}`.replace(/[^\w-]/g, "-").concat(".jsonl");
}

function pick(source: object, names: string[]): object {
  return Object.fromEntries(Object.entries(source).filter(([name]) => names.includes(name)));
}

/** Nothing for an entry that bears on no figure. */
function withoutWords(entry: SessionEntry): object | undefined {
  const kept = pick(entry, ENTRY_FIELDS);
  if (entry.type === "custom") return entry.customType === MAY_REPEAT ? kept : undefined;
  if (entry.type !== "message") return "usage" in kept ? kept : undefined;
  const { message } = entry;
  const tools = message.role === "assistant" ? message.content.filter(({ type }) => type === "toolCall") : [];
  return { ...kept, message: { ...pick(message, MESSAGE_FIELDS), content: tools.map(({ type }) => ({ type })) } };
}

export class UsageFile {
  private readonly path: string;
  private readonly manager: Manager;
  private readonly parent?: string;
  private entriesDone: number;
  private lastId: string | null = null;

  /** The first `earlierEntries` were copied from another session, or written down by another process. */
  constructor(path: string, manager: Manager, parent: string | undefined, earlierEntries: number) {
    this.path = path;
    this.manager = manager;
    this.parent = parent;
    this.entriesDone = earlierEntries;
  }

  /** The entries keep their ids and times, so a call that is also in a file of Pi's own counts once. */
  catchUp(): void {
    const entries = this.manager.getEntries();
    const lines: object[] = [];
    let parentId = this.lastId;
    for (const entry of entries.slice(this.entriesDone)) {
      const kept = withoutWords(entry);
      if (!kept) continue;
      lines.push({ ...kept, parentId });
      parentId = entry.id;
    }
    if (lines.length) {
      if (!existsSync(this.path)) lines.unshift(...this.opening());
      mkdirSync(dirname(this.path), { recursive: true });
      appendFileSync(this.path, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    }
    this.entriesDone = entries.length;
    this.lastId = parentId;
  }

  private opening(): object[] {
    const header = { ...this.manager.getHeader(), parentSession: this.parent };
    const name = this.manager.getSessionName() ?? "";
    // Also with no name, this entry tells a reader that no history was copied from the parent.
    return [header, { type: "session_info", timestamp: header.timestamp, name: TINTINWEB_NAME.test(name) ? name : "" }];
  }
}
