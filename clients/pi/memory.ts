/** What outlives a session. Pi loads the extension afresh on /reload, so it hangs on the process. */

type Memory = {
  /** As last chosen by command, which beats the settings. */
  widget?: boolean;
  /** Sessions that got the cap of --budget. Each gets it once, so that a later /budget stands. */
  capped: Set<string>;
};

const KEY = Symbol.for("costline.memory.v1");
const shared = globalThis as { [KEY]?: Memory };
shared[KEY] ??= { capped: new Set() };

export const memory: Memory = shared[KEY];
