/**
 * Holds every session of this process to its chat's caps, whoever made it and whatever extensions it has loaded.
 *
 * Pi tells an extension only of its own session. So this wraps public methods of the classes that all sessions share.
 */

import { AgentSession, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { runHook } from "./hook.ts";
import { Member } from "./member.ts";
import { memory } from "./memory.ts";
import { guardSpawnedCopies } from "./spawned.ts";
import { MAY_REPEAT } from "./usage-file.ts";
import { wrap } from "./wrap.ts";

type RequestOptions = { sessionId?: string; transformHeaders?: (headers: object) => object | Promise<object> };

/** The parent's model can read this. It has no figure, since Pi would take a "500" or a "429" for a reason to retry. */
const STOPPED = "Stopped: a spending cap was reached.";

/** Pi has had ModelRuntime since 0.80.8. */
export const CAN_GUARD_WORKERS = ModelRuntime !== undefined;

export function guardWorkers(): void {
  guardSpawnedCopies();
  if (!CAN_GUARD_WORKERS || memory.wrapped.has(AgentSession.prototype)) return;
  memory.wrapped.add(AgentSession.prototype);

  // Timers that an extension sets as its session starts then belong to that session too.
  wrap(AgentSession.prototype, "bindExtensions", (session, proceed) => memory.running.run(watch(session), proceed));
  for (const name of ["prompt", "sendCustomMessage", "compact", "navigateTree"] as const) {
    wrap(AgentSession.prototype, name, (session, proceed) => runAs(watch(session), proceed));
  }
  for (const name of ["stream", "streamSimple"] as const) {
    wrap(ModelRuntime.prototype, name, (_runtime, proceed, parameters) => {
      parameters[2] = withCheck((parameters[2] ?? {}) as RequestOptions);
      return proceed();
    });
  }
}

async function runAs(member: Member, proceed: () => unknown): Promise<unknown> {
  member.settle();
  try {
    return await memory.running.run(member, proceed);
  } finally {
    record(member);
    // A worker's process may be about to exit, and a background one can outlive its chat's server.
    if (!member.isOpenChat) await ask(member, "agent_end");
  }
}

function watch(session: AgentSession): Member {
  const member = Member.of(session.sessionManager);
  if (memory.wrapped.has(session)) return member;
  memory.wrapped.add(session);
  session.subscribe((event) => {
    if (event.type === "tool_execution_end" && event.result?.usage && member.hasUsageFiles) {
      session.sessionManager.appendCustomEntry(MAY_REPEAT);
    }
    // Pi adds a message to the session just after it has told of it.
    if (!event.type.endsWith("_update")) queueMicrotask(() => record(member));
  });
  return member;
}

function record(member: Member): void {
  try {
    member.record();
  } catch {
    // A full disk must not end the session. The next event tries again.
  }
}

/** Pi awaits `transformHeaders` just before it sends any request: a turn's, a summary's or one that warms the cache. */
function withCheck(options: RequestOptions): RequestOptions {
  const running = memory.running.getStore();
  const member = running ?? memory.chat;
  if (!member || (member.isOpenChat && options.sessionId === member.id)) return options;
  return {
    ...options,
    async transformHeaders(headers) {
      record(member);
      // An abort would do too, but some extensions then tell the parent that its subagent has completed the task.
      if (await ask(member, "turn_start")) throw new Error(STOPPED);
      return (await options.transformHeaders?.(headers)) ?? headers;
    },
  };
}

/** Resolves to whether a cap is reached. If costline is broken the work goes on, and the chat's own session says so. */
async function ask(member: Member, event: string): Promise<boolean> {
  const given = { hook_event_name: event, transcript_path: member.chatFile, agent_id: member.id, cwd: member.cwd };
  const reply = await runHook(given).catch(() => undefined);
  return reply?.reason !== undefined;
}
