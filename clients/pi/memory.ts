/** What outlives a session. Pi loads the extension afresh on /reload and for each subagent, so it hangs on the process. */

import { AsyncLocalStorage } from "node:async_hooks";
import { inheritedLineage, type Lineage } from "./lineage.ts";
import type { Member } from "./member.ts";

type Memory = {
  /** As last chosen by command, which beats the settings. */
  widget?: boolean;
  /** Sessions that got the cap of --budget. Each gets it once, so that a later /budget stands. */
  capped: Set<string>;
  /** If another Pi started this process. */
  inherited?: Lineage;
  /** The chat that was opened last in this process. */
  chat?: Member;
  /** By their session managers. */
  members: WeakMap<object, Member>;
  /** The session on whose behalf the present code runs. */
  running: AsyncLocalStorage<Member>;
  /** The prototypes and sessions that are watched. One process can hold several copies of Pi's classes. */
  wrapped: WeakSet<object>;
};

const KEY = Symbol.for("costline.memory.v2");
const shared = globalThis as { [KEY]?: Memory };
shared[KEY] ??= {
  capped: new Set(),
  inherited: inheritedLineage(),
  members: new WeakMap(),
  running: new AsyncLocalStorage(),
  wrapped: new WeakSet(),
};

export const memory: Memory = shared[KEY];
