/** Asks the server before each request of one session. If costline fails, Pi carries on and says so. */

import { setTimeout } from "node:timers/promises";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Chat } from "../shared/chat.ts";
import { within } from "../shared/patience.ts";
import type { Gate } from "../shared/protocol.ts";
import { complaint, Refusal } from "../shared/sidecar.ts";
import { runHook } from "./hook.ts";
import type { Member } from "./member.ts";
import { memory } from "./memory.ts";
import { say } from "./paint.ts";
import { deniesExtensions, foreignSubagents, requireGuardInSubagents } from "./subagents.ts";
import { CAN_GUARD_WORKERS } from "./workers.ts";

/** After this, a hook is asked in place of the server. */
const PATIENCE = 3000;
/** With no cap known, or a server that is already overdue, Pi is hardly held up. */
const SHORT_PATIENCE = 250;
const FLAG_PATIENCE = 60_000;
const SAVE_PATIENCE = 2000;
/** By then a background run has said what its subagents run in. */
const RUN_START = 5000;

export class Guard {
  private readonly pi: ExtensionAPI;
  private readonly ctx: ExtensionContext;
  private readonly chat: Chat;
  private readonly member: Member;
  private readonly session: string;
  private readonly runFolders = new Set<string>();
  private readonly said = new Set<string>();
  private releaseSubagents?: () => void;
  /** Why some subagents were started without the guard. */
  private gap = CAN_GUARD_WORKERS ? undefined : "this Pi is older than 0.80.8";
  private isUnchecked = false;
  private isOverdue = false;
  private closed = false;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext, chat: Chat, member: Member) {
    this.pi = pi;
    this.ctx = ctx;
    this.chat = chat;
    this.member = member;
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
    try {
      const gate = await within(patience, this.ask());
      this.isOverdue = !gate && !uncapped;
      // A cap can have been set since the server last spoke.
      const reason = gate ? gate.reason : await (uncapped ? within(PATIENCE, this.askHook()) : this.askHook());
      this.isUnchecked = false;
      return reason ?? undefined;
    } catch (error) {
      this.admit(error);
      return undefined;
    }
  }

  /** Answers /budget. */
  async command(typed: string): Promise<string> {
    const result = await this.chat.request("costline/budget", { typed });
    if (result.changed === "chat") memory.capped.add(this.session);
    return result.text;
  }

  /** Has the newest calls put in the ledger, before Pi can exit or anyone delete the file. */
  async save(): Promise<void> {
    const saved = this.chat.request("costline/gate", { notices: false }).catch(() => {});
    await Promise.race([saved, setTimeout(this.isOverdue ? SHORT_PATIENCE : SAVE_PATIENCE, undefined, { ref: false })]);
  }

  /** Also with no cap, since one can be set while they run. */
  guardSubagents({ isStartingOne } = { isStartingOne: false }): void {
    if (this.closed) return;
    try {
      if (this.hasCap || !deniesExtensions(this.pi, this.session)) {
        this.releaseSubagents ??= requireGuardInSubagents(this.pi, this.session);
      } else {
        this.releaseSubagents?.();
        this.releaseSubagents = undefined;
        if (isStartingOne) this.gap = "another extension forbids extensions in subagents";
      }
    } catch (error) {
      this.gap = (error as Error).message;
    }
    if (this.gap && this.hasCap) this.warn(`costline: ${this.gap}, so running subagents may not stop at the cap.`);
  }

  noteRun(folder?: string): void {
    if (!folder) return;
    this.runFolders.add(folder);
    void setTimeout(RUN_START, undefined, { ref: false }).then(() => this.warnOfForeignSubagents());
  }

  close(): void {
    this.closed = true;
    this.member.isOpenChat = false;
    this.releaseSubagents?.();
  }

  private get hasCap(): boolean {
    return Boolean(this.chat.status?.budgets.length);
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
      return `costline: --budget: ${error.message}. Prompts wait for \`/budget 2.50\` or \`/budget off\`.`;
    }
  }

  private async ask(): Promise<Gate> {
    const fault = await this.applyFlag();
    if (fault) return { allow: false, reason: fault, notice: null };
    const gate = await this.chat.request("costline/gate", { command: "/budget" });
    if (gate.notice) this.warn(gate.notice);
    this.guardSubagents();
    return gate;
  }

  /** For when the server is slow. A request must not go ahead just because of that. */
  private async askHook(): Promise<string | undefined> {
    if (this.flag !== undefined) {
      // Only the server takes --budget, and it may still be starting.
      const gate = await within(FLAG_PATIENCE, this.ask());
      return gate ? (gate.reason ?? undefined) : "costline: --budget could not be set in time. Send the prompt again.";
    }
    const event = { hook_event_name: "turn_start", transcript_path: this.member.file, cwd: this.ctx.cwd };
    const { reason, systemMessage } = await runHook(event);
    if (systemMessage) this.warn(systemMessage);
    return reason;
  }

  /** A background subagent can pass 80% while no request of the chat's own is due. */
  private follow(): void {
    if (this.chat.status) this.isOverdue = false;
    this.guardSubagents();
    this.warnOfForeignSubagents();
    if (this.chat.status?.budgets.some(({ level }) => level === "warning")) this.ask().catch(() => {});
  }

  private warnOfForeignSubagents(): void {
    if (!this.hasCap) return;
    for (const folder of this.runFolders) {
      const names = foreignSubagents(folder);
      if (names) this.runFolders.delete(folder);
      for (const name of names ?? []) {
        this.warn(`costline: the subagent "${name}" runs outside Pi, so this chat's cap neither counts nor stops it.`);
      }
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
