/** Waiting for an answer, for a while. */

import { setTimeout } from "node:timers/promises";

/** Resolves to nothing if the answer takes longer. */
export async function within<Answer>(milliseconds: number, answer: Promise<Answer>): Promise<Answer | undefined> {
  const answered = new AbortController();
  try {
    return await Promise.race([answer, setTimeout(milliseconds, undefined, { signal: answered.signal })]);
  } finally {
    answered.abort();
  }
}
