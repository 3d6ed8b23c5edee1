/** Asks the server before each request of a chat or a subagent. If costline fails, the agent carries on. */

import { setTimeout } from "node:timers/promises";
import { Chat } from "../shared/chat.ts";
import type { Gate } from "../shared/protocol.ts";
import { complaint } from "../shared/sidecar.ts";

const PATIENCE = 10_000;
/** A server that is already overdue hardly holds the agent up again. */
const SHORT_PATIENCE = 250;

/** The agent starts the plugin once for each project. They share one server, which starts at the first request. */
let shared: { chat: Chat; users: number } | undefined;

export class Guard {
  private readonly chat: Chat;
  private readonly log: (message: string) => void;
  private readonly checked = new Set<string>();
  private isOverdue = false;

  constructor(directory: string, log: (message: string) => void) {
    shared ??= { chat: new Chat(directory), users: 0 };
    shared.users++;
    this.chat = shared.chat;
    this.log = log;
  }

  /** Throws if no request may be sent. The agent shows the message, and does not try again. */
  async check(sessionId: string): Promise<void> {
    this.checked.add(sessionId);
    const answered = new AbortController();
    const late = setTimeout(this.isOverdue ? SHORT_PATIENCE : PATIENCE, undefined, { signal: answered.signal });
    let gate: Gate | undefined;
    try {
      gate = await Promise.race([this.ask(sessionId), late]);
      this.isOverdue = !gate;
      if (!gate) throw new Error("the server did not answer in time");
    } catch (error) {
      this.log(`${complaint(error)}. No cap is checked until costline works again.`);
    } finally {
      answered.abort();
    }
    if (gate?.reason) throw new Error(gate.reason);
  }

  /** No request follows a run's last call, which must count in other chats' caps all the same. */
  save(sessionId?: string): void {
    if (sessionId && this.checked.has(sessionId)) this.ask(sessionId).catch(() => {});
  }

  close(): void {
    if (shared?.chat !== this.chat || --shared.users) return;
    shared.chat.close();
    shared = undefined;
  }

  /** Notices are left for the part in the terminal, which can show them. */
  private async ask(sessionId: string): Promise<Gate> {
    const gate = await this.chat.request("costline/gate", {
      target: { sessionId },
      command: "/budget",
      notices: false,
    });
    this.isOverdue = false;
    return gate;
  }
}
