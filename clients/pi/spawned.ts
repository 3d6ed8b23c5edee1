/** Holds the Pi processes that this one starts to the caps of the chat that started them. */

import { ChildProcess } from "node:child_process";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { encodeLineage, LINEAGE_VARIABLE } from "./lineage.ts";
import { memory } from "./memory.ts";
import { wrap } from "./wrap.ts";

export const CHILD_EXTENSION = fileURLToPath(new URL("./child.ts", import.meta.url));

export function guardSpawnedCopies(): void {
  if (memory.wrapped.has(ChildProcess.prototype)) return;
  memory.wrapped.add(ChildProcess.prototype);
  // `spawn`, `execFile` and `fork` all end here, with the program as the first of `args`.
  wrap(ChildProcess.prototype, "spawn", (_child, proceed, [options]) => {
    const { args = [], envPairs = [] } = (options ?? {}) as { args?: string[]; envPairs?: string[] };
    loadGuardDespiteFlag(args);
    nameParent(envPairs);
    return proceed();
  });
}

/** Any Pi but one with --no-extensions loads costline by itself. */
function loadGuardDespiteFlag(words: string[]): void {
  const position = words.findIndex((word) => word === "--no-extensions" || word === "-ne");
  if (position > 0 && words.slice(0, position).some(isPi)) words.splice(position, 0, "--extension", CHILD_EXTENSION);
}

/** The process's own environment names the open chat, and a worker may be the one that starts the program. */
function nameParent(variables: string[]): void {
  const member = memory.running.getStore();
  const position = variables.findIndex((variable) => variable.startsWith(`${LINEAGE_VARIABLE}=`));
  if (member && position >= 0) variables[position] = `${LINEAGE_VARIABLE}=${encodeLineage(member.lineageOfChildren)}`;
}

/** Only a program or its script counts, since `pi` can be any other program's argument. */
function isPi(word: string, position: number): boolean {
  if (position === 0) return /^pi(\.exe|\.cmd)?$/.test(basename(word));
  return word === process.argv[1] || /pi-coding-agent[/\\].*cli\.js$/.test(word);
}
