/** costline in Pi. The server counts, formats and decides; this connects it to Pi's events and commands. */

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Chat } from "../shared/chat.ts";
import { complaint } from "../shared/sidecar.ts";
import { Display } from "./display.ts";
import { Guard } from "./guard.ts";
import { Member } from "./member.ts";
import { memory } from "./memory.ts";
import { say } from "./paint.ts";
import { guardWorkers } from "./workers.ts";

type Session = { chat: Chat; display: Display; guard: Guard };

const BUDGET_CHOICES = ["off", "default", "day", "week", "month"];
const WIDGET_CHOICES = new Map([
  ["widget", undefined],
  ["widget on", true],
  ["widget off", false],
]);

export default function costline(pi: ExtensionAPI): void {
  guardWorkers();
  if (process.env.PI_SUBAGENT_CHILD === "1") return;
  let session: Session | undefined;
  /** Whether the user was told why requests are refused. Each subagent that finishes tries to start a turn. */
  let hasExplained = false;

  function hintModel(model: ExtensionContext["model"]): void {
    if (!model?.contextWindow) return;
    session?.chat.hint(`model ${model.id}`, { model: model.id, contextWindow: model.contextWindow });
  }

  async function isRefused(ctx: ExtensionContext, { byUser } = { byUser: true }): Promise<boolean> {
    const reason = await session?.guard.objection();
    if (reason && (byUser || !hasExplained)) say(ctx, reason, "error");
    hasExplained = Boolean(reason);
    if (!reason) return false;
    // A script must be able to tell a refusal from an empty answer.
    if (!ctx.hasUI) process.exitCode = 1;
    return true;
  }

  function command(
    name: string,
    description: string,
    choices: string[],
    run: (session: Session, words: string, ctx: ExtensionContext) => Promise<void>,
  ): void {
    pi.registerCommand(name, {
      description,
      getArgumentCompletions(typed) {
        // An open list would take the Enter that is meant to run a finished command.
        const fitting = choices.includes(typed) ? [] : choices.filter((choice) => choice.startsWith(typed));
        return fitting.length ? fitting.map((value) => ({ value, label: value })) : null;
      },
      async handler(words, ctx) {
        const current = session;
        try {
          if (current) await run(current, words.trim().replace(/\s+/g, " "), ctx);
        } catch (error) {
          if (current === session) say(ctx, complaint(error), "error");
        }
      },
    });
  }

  function end(): void {
    session?.guard.close();
    session?.chat.close();
    session?.display.close();
    session = undefined;
  }

  pi.registerFlag("budget", { type: "string", description: "Cap each chat's cost in dollars, subagents included" });

  // This comes again after /new, /resume, /fork and /reload. Nothing here waits for the server.
  pi.on("session_start", ({ reason }, ctx) => {
    end();
    const member = Member.of(ctx.sessionManager);
    // A chat of the user's can begin on another's behalf too: in a terminal that it opened, or by /new.
    const isUsersOwn = memory.inherited
      ? ctx.mode === "tui" || pi.getFlag("budget") !== undefined
      : reason !== "startup" && reason !== "reload";
    // A subagent that loads extensions loads this one too. It is held to its chat's caps, and needs no server.
    if (member.isWorker && !isUsersOwn) return;
    member.openAsChat();
    const chat = new Chat(ctx.cwd, { file: member.file });
    session = { chat, display: new Display(ctx, chat), guard: new Guard(pi, ctx, chat, member) };
    chat.hint("caps", { enforcesCaps: true });
    hintModel(ctx.model);
    chat.hint("effort", { effort: pi.getThinkingLevel() });
    chat.open();
    void session.guard.begin();
  });
  pi.on("session_shutdown", end);

  pi.on("model_select", ({ model }) => hintModel(model));
  pi.on("thinking_level_select", ({ level }) => session?.chat.hint("effort", { effort: level }));
  // A jump with no summary writes nothing, so only Pi knows the branch until the next entry.
  pi.on("session_tree", ({ newLeafId }) => session?.chat.hint("tip", { tip: newLeafId ?? "" }));
  pi.on("turn_end", () => session?.chat.hint("tip", { tip: null }));
  pi.on("session_compact", () => session?.chat.hint("tip", { tip: null }));

  pi.on("input", async (_event, ctx) => ({ action: (await isRefused(ctx)) ? "handled" : "continue" }));
  // Tool results and finished background subagents lead to requests with no input.
  pi.on("turn_start", async (_event, ctx) => {
    if (await isRefused(ctx, { byUser: false })) ctx.abort();
  });
  // Another extension can forbid extensions in subagents at any time.
  pi.on("tool_call", ({ toolName }) => session?.guard.guardSubagents({ isStartingOne: toolName === "subagent" }));
  pi.events.on("subagent:async-started", (run) => session?.guard.noteRun((run as { asyncDir?: string }).asyncDir));
  pi.on("agent_end", async (_event, ctx) => {
    const saved = session?.guard.save();
    // A script's Pi is about to exit. Any other would only seem busy for longer.
    if (!ctx.hasUI) await saved;
  });
  pi.on("session_before_compact", async (_event, ctx) => ((await isRefused(ctx)) ? { cancel: true } : undefined));
  pi.on("session_before_tree", async ({ preparation }, ctx) =>
    preparation.userWantsSummary && (await isRefused(ctx)) ? { cancel: true } : undefined,
  );
  pi.on("cache_warming_decision", async () => ((await session?.guard.objection()) ? { action: "stop" } : undefined));

  command("cost", "What this chat has cost, subagents included", [], ({ display }) => display.show("cost"));
  command("trends", "Context, effort, tokens and cost per call", [...WIDGET_CHOICES.keys()], async (now, words) => {
    if (WIDGET_CHOICES.has(words)) now.display.chooseWidget(WIDGET_CHOICES.get(words));
    else if (words) throw new Error("expected /trends, or /trends widget [on|off]");
    else await now.display.show("trends");
  });
  command("budget", "Show or set a cap: [day|week|month] [USD|+USD|off]", BUDGET_CHOICES, async (now, words, ctx) =>
    say(ctx, await now.guard.command(words)),
  );
}
