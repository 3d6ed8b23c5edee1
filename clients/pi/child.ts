/** The extension inside a subagent: it only stops at the cap and saves. A short `costline hook pi` spares it a server. */

import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { start } from "../shared/sidecar.ts";

const PATIENCE = 10_000;

/** Resolves to whether the subagent must stop. */
async function runHook(event: string, { sessionManager, cwd }: ExtensionContext): Promise<boolean> {
  const own = sessionManager.getSessionFile();
  // Before its first call a subagent has no file, and any file of the chat leads to the same cap.
  const file = own && existsSync(own) ? own : (sessionManager.getHeader()?.parentSession ?? own);
  const hook = start("hook", "pi");
  const timer = setTimeout(() => hook.kill("SIGKILL"), PATIENCE);
  try {
    const agent = sessionManager.getSessionId();
    hook.stdin.end(JSON.stringify({ hook_event_name: event, transcript_path: file, agent_id: agent, cwd }));
    const [reply] = await Promise.all([text(hook.stdout), once(hook, "close")]);
    return reply !== "" && JSON.parse(reply).decision === "block";
  } finally {
    clearTimeout(timer);
  }
}

export default function guardSubagent(pi: ExtensionAPI): void {
  pi.on("turn_start", async (_event, ctx) => {
    // If costline is broken the subagent carries on, and the chat's own session says so.
    if (await runHook("turn_start", ctx).catch(() => false)) ctx.abort();
  });
  // A background subagent can outlive its chat's server.
  pi.on("agent_end", async (_event, ctx) => {
    await runHook("agent_end", ctx).catch(() => false);
  });
}
