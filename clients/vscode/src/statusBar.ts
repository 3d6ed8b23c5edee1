// The status bar item and its tooltip.

import { type Disposable, MarkdownString, StatusBarAlignment, ThemeColor, window } from "vscode";
import { type Chats, localFolders } from "./chats";
import { refresher } from "./refresher";
import type { Server } from "./server";
import { codeBlock, literal, messageOf } from "./text";
import type { Level } from "./wire";

const TOOLTIP_LINES = 28;
const LINKS = { "Cost and trends": "costline.show", "Pick a chat": "costline.pick", "Set a budget": "costline.budget" };

function tooltip(report: string): MarkdownString {
  const lines = report.split(/\r\n?|\n/);
  const shown = lines.length > TOOLTIP_LINES ? [...lines.slice(0, TOOLTIP_LINES - 1), "…"] : lines;
  const links = Object.entries(LINKS).map(([title, command]) => `[${title}](command:${command})`);
  const markdown = new MarkdownString(`${codeBlock(shown)}\n${links.join(" · ")}`);
  markdown.isTrusted = { enabledCommands: Object.values(LINKS) };
  return markdown;
}

export function showStatusBar(server: Server, chats: Chats): Disposable[] {
  const item = window.createStatusBarItem("status", StatusBarAlignment.Right, 100);
  item.name = "costline";
  let described: string | undefined; // The file of the chat that the tooltip is about.

  const refreshTooltip = refresher(
    async () => {
      const status = chats.shown?.status;
      if (!status?.session) return;
      const { text } = await server.request("cost", { subscription: status.subscription });
      if (status.session.file === described) item.tooltip = tooltip(text);
    },
    (error) => server.log.error(messageOf(error)),
  );

  function paint(text: string, level: Level, command: string): void {
    item.text = text;
    item.backgroundColor = level === "ok" ? undefined : new ThemeColor(`statusBarItem.${level}Background`);
    item.command = command;
    item.show();
  }

  function update(): void {
    const { status, folder } = chats.shown ?? {};
    if (status?.session?.file !== described) item.tooltip = undefined;
    described = status?.session?.file;
    if (server.problem) {
      item.tooltip = literal(`costline: ${server.problem}. Click to try again.`);
      paint("$(warning) costline stopped", "ok", "costline.restart");
    } else if (!status) {
      item.hide();
    } else if (!status.session) {
      item.tooltip = "No Pi, Claude Code or Codex chat in this workspace yet";
      paint(`$(graph) ${literal(status.text)}`, status.level, "costline.pick");
    } else {
      const place = folder && localFolders().length > 1 ? `${folder.name}: ` : "";
      paint(`$(${folder ? "graph" : "pinned"}) ${literal(place + status.text)}`, status.level, "costline.show");
      refreshTooltip();
    }
  }

  return [item, chats.changed.event(update)];
}
