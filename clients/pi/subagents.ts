/** Gets child.ts into the subagents of pi-subagents. Those in the foreground load no extension unless told to. */

import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** Returns how to undo it, or nothing if pi-subagents is not loaded. */
export function requireGuardInSubagents(pi: ExtensionAPI, sessionId: string): (() => void) | undefined {
  const entry = pi.getCommands().find(({ name }) => name === "subagents-doctor")?.sourceInfo.path;
  if (!entry) return;
  const extensions = [{ id: "costline", path: fileURLToPath(new URL("./child.ts", import.meta.url)) }];
  try {
    // From inside the package, its own name resolves wherever Pi has put it.
    const api = createRequire(entry)("pi-subagents/required-child-extensions");
    return api.registerRequiredChildExtensions({ sessionId, extensions }).dispose;
  } catch (cause) {
    throw new Error("pi-subagents did not take the budget guard", { cause });
  }
}
