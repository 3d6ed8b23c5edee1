import { type Disposable, type MarkdownString, StatusBarAlignment, ThemeColor, window } from "vscode";
import { type Chats, localFolders } from "./chats";
import type { Server } from "./server";
import { literal } from "./text";
import { tooltip } from "./tooltip";
import type { Level, Segment, Status } from "./wire";

const isCost = ({ name }: Segment): boolean => name === "direct" || name === "inclusive";

/** VS Code does not say how much room there is, and cuts from the right. So a limit in danger follows the cost. */
function textOf(status: Status): string {
  if (status.level === "ok") return status.text;
  const others = status.segments.filter((segment) => !isCost(segment));
  others.sort((first, second) => second.priority - first.priority);
  return [...status.segments.filter(isCost), ...others].map((segment) => segment.text).join(" · ");
}

export function showStatusBar(server: Server, chats: Chats): Disposable[] {
  const item = window.createStatusBarItem("status", StatusBarAlignment.Right, 100);
  item.name = "costline";

  function paint(icon: string, text: string, level: Level, command: string, hint?: string | MarkdownString): void {
    item.text = `$(${icon}) ${literal(text)}`;
    item.backgroundColor = level === "ok" ? undefined : new ThemeColor(`statusBarItem.${level}Background`);
    item.command = `costline.${command}`;
    item.tooltip = hint;
    item.show();
  }

  function update(): void {
    const { status, brief, folder } = chats.shown ?? {};
    if (server.problem) {
      paint("warning", "costline stopped", "ok", "restart", literal(`costline: ${server.problem}. Click to retry.`));
    } else if (!status) {
      item.hide();
    } else if (!status.session) {
      paint("graph", textOf(status), status.level, "overview", "No coding-agent chat in this workspace yet");
    } else {
      const place = folder && localFolders().length > 1 ? `${folder.name}: ` : "";
      const hint = brief && tooltip(brief, !folder);
      paint(folder ? "graph" : "pinned", place + textOf(status), status.level, "show", hint);
    }
  }

  return [item, chats.changed.event(update)];
}
