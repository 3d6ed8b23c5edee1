/** One check by a short `costline hook`, for where no server runs or the server is slow. */

import { once } from "node:events";
import { text } from "node:stream/consumers";
import { start } from "../shared/sidecar.ts";

/** Every wait inside the hook is far shorter, so one that takes this long has hung. */
const PATIENCE = 60_000;

/** `reason` is there if no request may be sent. */
export type HookReply = { reason?: string; systemMessage?: string };

/** Rejects if costline fails. */
export async function runHook(event: object): Promise<HookReply> {
  const hook = start("hook", "pi");
  const timer = setTimeout(() => hook.kill("SIGKILL"), PATIENCE);
  try {
    hook.stdin.end(JSON.stringify(event));
    hook.stderr.resume();
    const [reply, [status, signal]] = await Promise.all([text(hook.stdout), once(hook, "close")]);
    if (status !== 0) throw new Error(signal ? "no answer came in time" : `the hook ended with status ${status}`);
    return reply ? JSON.parse(reply) : {};
  } finally {
    clearTimeout(timer);
  }
}
