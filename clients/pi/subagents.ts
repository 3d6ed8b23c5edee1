/** pi-subagents runs its subagents in a copy of Pi of its own, which loads no extension unless told to. */

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { CHILD_EXTENSION } from "./spawned.ts";

type Step = { agent: string; status: string; runner?: { type?: string } };

/** Nothing if pi-subagents is not loaded. */
function load(pi: ExtensionAPI, part: string) {
  const entry = pi.getCommands().find(({ name }) => name === "subagents-doctor")?.sourceInfo.path;
  try {
    // From inside the package, its own name resolves wherever Pi has put it.
    return entry ? createRequire(entry)(`pi-subagents/${part}`) : undefined;
  } catch (cause) {
    throw new Error("pi-subagents did not take the budget guard", { cause });
  }
}

/** Returns how to undo it. */
export function requireGuardInSubagents(pi: ExtensionAPI, sessionId: string): (() => void) | undefined {
  const extensions = [{ id: "costline", path: CHILD_EXTENSION }];
  return load(pi, "required-child-extensions")?.registerRequiredChildExtensions({ sessionId, extensions }).dispose;
}

/** Whether another extension forbids extensions in subagents. None would then start if the guard were required. */
export function deniesExtensions(pi: ExtensionAPI, sessionId: string): boolean {
  return load(pi, "capability-ceiling")?.resolveCurrentSubagentCapabilityCeiling(sessionId)?.denyExtensions === true;
}

/** The subagents of a background run that another vendor's program runs. Nothing until the run has begun. */
export function foreignSubagents(runFolder: string): string[] | undefined {
  try {
    const steps: Step[] = JSON.parse(readFileSync(join(runFolder, "status.json"), "utf8")).steps;
    const foreign = steps.filter(({ runner }) => runner?.type?.startsWith("external")).map(({ agent }) => agent);
    return foreign.length || steps.some(({ status }) => status !== "pending") ? foreign : undefined;
  } catch {
    return undefined;
  }
}
