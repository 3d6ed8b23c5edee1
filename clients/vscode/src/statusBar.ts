import { type Disposable, type MarkdownString, StatusBarAlignment, ThemeColor, window } from "vscode";
import { type Chats, localFolders } from "./chats";
import type { Server } from "./server";
import { literal } from "./text";
import { tooltip } from "./tooltip";
import type { Level } from "./wire";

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
    const { status, breakdown, folder } = chats.shown ?? {};
    if (server.problem) {
      paint("warning", "costline stopped", "ok", "restart", literal(`costline: ${server.problem}. Click to retry.`));
    } else if (!status) {
      item.hide();
    } else if (!status.session) {
      paint("graph", status.text, status.level, "pick", "No coding-agent chat in this workspace yet");
    } else {
      const place = folder && localFolders().length > 1 ? `${folder.name}: ` : "";
      paint(folder ? "graph" : "pinned", place + status.text, status.level, "show", breakdown && tooltip(breakdown));
    }
  }

  return [item, chats.changed.event(update)];
}
