// Finds the server. Neither a workspace's settings nor its files have a say.

import { accessSync, constants, existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { workspace } from "vscode";

export type Command = [program: string, ...args: string[]];

function canRun(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return isAbsolute(path) && statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The system's own look-up follows relative entries and, on Windows, tries the current folder first. */
function onPath(): Command[] {
  const name = process.platform === "win32" ? "costline.exe" : "costline";
  return (process.env.PATH ?? "").split(delimiter).map((folder) => [join(folder, name)]);
}

/** What `costline install vscode` put in the package. */
function recorded(extensionFolder: string): Command[] {
  const file = join(extensionFolder, "server.json");
  return existsSync(file) ? [JSON.parse(readFileSync(file, "utf8")).command] : [];
}

export function findProgram(extensionFolder: string): Command {
  const configured = workspace.getConfiguration("costline").inspect<string>("path")?.globalValue?.trim();
  const candidates: Command[] = configured
    ? [[configured.replace(/^~(?=[/\\])/, homedir)]]
    : [...recorded(extensionFolder), ...onPath()];
  const found = candidates.find(([program]) => canRun(program));
  if (found) return found;
  throw new Error(
    configured
      ? `costline.path must be the absolute path of a program, and ${configured} is not`
      : "the costline program was not found; install it, or set costline.path",
  );
}
