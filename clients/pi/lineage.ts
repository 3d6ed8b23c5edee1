/** Tells a Pi process which chat started it, through its environment. */

/** The files of the session that started a worker, and of the chat that both belong to. */
export type Lineage = { parent: string; chat: string };

export const LINEAGE_VARIABLE = "COSTLINE_PI_PARENT";

export function encodeLineage(lineage: Lineage): string {
  return JSON.stringify({ pid: process.pid, ...lineage });
}

export function inheritedLineage(): Lineage | undefined {
  try {
    const { pid, parent, chat } = JSON.parse(process.env[LINEAGE_VARIABLE] ?? "");
    // This throws if that process has ended. A tmux that a chat started outlives it, and what runs there is no subagent.
    if (process.env.PI_SUBAGENT_CHILD !== "1") process.kill(pid, 0);
    return typeof parent === "string" && typeof chat === "string" ? { parent, chat } : undefined;
  } catch {
    return undefined;
  }
}
