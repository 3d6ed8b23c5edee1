/** Asks the server before each request of a chat or a subagent. If costline fails, the agent carries on. */

import { Chat } from "../shared/chat.ts";
import { within } from "../shared/patience.ts";
import type { Gate } from "../shared/protocol.ts";
import { complaint } from "../shared/sidecar.ts";

/** After this, a new server is asked. */
const PATIENCE = 3000;
/** A server that is already overdue hardly holds the agent up again. */
const SHORT_PATIENCE = 250;
/** A new server that takes this long too has hung. */
const LAST_PATIENCE = 60_000;

/** The agent starts the plugin once for each project. They share one server, which starts at the first request. */
let shared: { chat: Chat; users: number } | undefined;

export class Guard {
  private readonly chat: Chat;
  private readonly directory: string;
  private readonly log: (message: string) => void;
  private readonly checked = new Set<string>();
  private isOverdue = false;
  private hasAdmitted = false;

  constructor(directory: string, log: (message: string) => void) {
    shared ??= { chat: new Chat(directory), users: 0 };
    shared.users++;
    this.chat = shared.chat;
    this.directory = directory;
    this.log = log;
  }

  /** Throws if no request may be sent. The agent shows the message, and does not try again. */
  async check(sessionId: string): Promise<void> {
    this.checked.add(sessionId);
    let gate: Gate | undefined;
    try {
      gate = await within(this.isOverdue ? SHORT_PATIENCE : PATIENCE, this.ask(sessionId));
      this.isOverdue = !gate;
      gate ??= await this.askAnotherServer(sessionId);
    } catch (error) {
      this.admit(error);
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

  private admit(error: unknown): void {
    const message = `${complaint(error)}. No cap is checked until costline works again.`;
    this.log(message);
    // A script has no terminal part to say so.
    if (!this.hasAdmitted && process.argv[2] === "run") process.stderr.write(`${message}\n`);
    this.hasAdmitted = true;
  }

  /** A request must not go ahead just because the shared server is slow. */
  private async askAnotherServer(sessionId: string): Promise<Gate> {
    const other = new Chat(this.directory);
    try {
      const gate = await within(LAST_PATIENCE, askGate(other, sessionId));
      if (!gate) throw new Error("the server did not answer in time");
      return gate;
    } finally {
      other.close();
    }
  }

  private async ask(sessionId: string): Promise<Gate> {
    const gate = await askGate(this.chat, sessionId);
    this.isOverdue = false;
    return gate;
  }
}

/** Notices are left for the part in the terminal, which can show them. */
function askGate(chat: Chat, sessionId: string): Promise<Gate> {
  return chat.request("costline/gate", { target: { sessionId }, command: "/budget", notices: false });
}
