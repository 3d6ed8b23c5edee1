/** Asks the server before each request of one session. If costline fails, Pi carries on and says so. */

import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Chat } from "../shared/chat.ts";
import type { Gate } from "../shared/protocol.ts";
import { complaint, Refusal } from "../shared/sidecar.ts";
import { memory } from "./memory.ts";
import { say } from "./paint.ts";
import { requireGuardInSubagents } from "./subagents.ts";

const PATIENCE = 10_000;
/** With no cap known, or a server that is already overdue, Pi is hardly held up. */
const SHORT_PATIENCE = 250;
const SAVE_PATIENCE = 2000;

export class Guard {
  private readonly pi: ExtensionAPI;
  private readonly ctx: ExtensionContext;
  private readonly chat: Chat;
  private readonly session: string;
  private readonly said = new Set<string>();
  private releaseSubagents?: () => void;
  private isUnchecked = false;
  private isOverdue = false;
  private closed = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, chat: Chat) {
    this.pi = pi;
    this.ctx = ctx;
    this.chat = chat;
    this.session = ctx.sessionManager.getSessionId();
    chat.on("problem", (text) => this.warn(text));
    chat.on("down", (why) => this.admit(why));
    chat.on("changed", () => this.follow());
  }

  /** Applies --budget without waiting for a prompt. */
  async begin(): Promise<void> {
    const fault = await this.applyFlag().catch(() => undefined);
    if (fault && !this.closed && this.ctx.hasUI) say(this.ctx, fault, "error");
  }

  /** Why no request may be sent, if that is so. */
  async objection(): Promise<string | undefined> {
    const uncapped = this.chat.status?.budgets.length === 0 && this.flag === undefined;
    const patience = uncapped || this.isOverdue ? SHORT_PATIENCE : PATIENCE;
    const answered = new AbortController();
    const late = setTimeout(patience, undefined, { signal: answered.signal });
    try {
      const gate = await Promise.race([this.ask(), late]);
      this.isOverdue = !gate && !uncapped;
      if (this.isOverdue) throw new Error("the server did not answer in time");
      this.isUnchecked = false;
      return gate?.reason ?? undefined;
    } catch (error) {
      this.admit(error);
      return undefined;
    } finally {
      answered.abort();
    }
  }

  /** Answers /budget. */
  async command(typed: string): Promise<string> {
    // A chat with no file can have no cap, so this is the only way past a --budget that it cannot take.
    if (typed === "off") memory.capped.add(this.session);
    const result = await this.chat.request("costline/budget", { typed });
    if (result.changed === "chat") memory.capped.add(this.session);
    return result.text;
  }

  /** Has the newest calls put in the ledger, before Pi can exit or anyone delete the file. */
  async save(): Promise<void> {
    const saved = this.chat.request("costline/gate", { notices: false }).catch(() => {});
    await Promise.race([saved, setTimeout(this.isOverdue ? SHORT_PATIENCE : SAVE_PATIENCE, undefined, { ref: false })]);
  }

  close(): void {
    this.closed = true;
    this.releaseSubagents?.();
  }

  private get flag(): string | undefined {
    const value = this.pi.getFlag("budget");
    return typeof value === "string" && !memory.capped.has(this.session) ? value : undefined;
  }

  /** Gives what is wrong with --budget. A mistyped cap must not mean no cap. */
  private async applyFlag(): Promise<string | undefined> {
    if (this.flag === undefined) return;
    try {
      await this.chat.request("costline/budget", { cap: this.flag });
      memory.capped.add(this.session);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const why = this.ctx.sessionManager.getSessionFile() ? error.message : "a chat with no file cannot be counted";
      return `costline: --budget: ${why}. Prompts wait for \`/budget 2.50\` or \`/budget off\`.`;
    }
  }

  private async ask(): Promise<Gate> {
    const fault = await this.applyFlag();
    if (fault) return { allow: false, reason: fault, notice: null };
    const gate = await this.chat.request("costline/gate", { command: "/budget" });
    if (gate.notice) this.warn(gate.notice);
    if (!this.closed) this.guardSubagents();
    return gate;
  }

  /** A background subagent can pass 80% while no request of the chat's own is due. */
  private follow(): void {
    if (this.chat.status) this.isOverdue = false;
    this.guardSubagents();
    if (this.chat.status?.budgets.some(({ level }) => level === "warning")) this.ask().catch(() => {});
  }

  /** Subagents are left as they are until there is a cap to hold them to. */
  private guardSubagents(): void {
    if (this.releaseSubagents || !this.chat.status?.budgets.length) return;
    try {
      this.releaseSubagents = requireGuardInSubagents(this.pi, this.session);
    } catch (error) {
      this.warn(`${complaint(error)}; a foreground subagent will finish its task even at the cap`);
    }
  }

  private admit(error: unknown): void {
    if (!this.isUnchecked && !this.closed) {
      say(this.ctx, `${complaint(error)}. No cap is checked until costline works again.`, "warning");
    }
    this.isUnchecked = true;
  }

  private warn(text: string): void {
    if (!this.said.has(text) && !this.closed) say(this.ctx, text, "warning");
    this.said.add(text);
  }
}
