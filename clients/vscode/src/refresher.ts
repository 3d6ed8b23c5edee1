import { setTimeout as pause } from "node:timers/promises";

const SHORTEST_PAUSE = 200; // Milliseconds.

/** Returns a trigger for `refresh`. Runs never overlap, and slow ones are spaced out to leave the server free. */
export function refresher(refresh: () => Promise<void>, onError: (error: unknown) => void): () => void {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      const began = Date.now();
      await refresh().catch(onError);
      await pause(Math.max(SHORTEST_PAUSE, 2 * (Date.now() - began)));
    }
    running = false;
  };
}
