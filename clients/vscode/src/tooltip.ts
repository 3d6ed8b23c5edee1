// Lays out the server's brief as Markdown.

import { MarkdownString } from "vscode";
import { markdownText } from "./text";
import type { Brief, BriefSection } from "./wire";

const LINKS = {
  "Cost and trends": "costline.show",
  "All chats": "costline.overview",
  "Pick a chat": "costline.pick",
  "Set a budget": "costline.budget",
};

/** A section's lines in the one table, which keeps all the figures in a column. */
function section({ title, figure, rows }: BriefSection): string[] {
  return [
    `| **${markdownText(title)}** | ${figure ? `**${markdownText(figure)}**` : ""} |`,
    ...rows.map((row) => `| &emsp;${markdownText(row.name)}&emsp; | ${markdownText(row.figure)} |`),
  ];
}

export function tooltip({ alerts, title, sections, remarks }: Brief, isPinned: boolean): MarkdownString {
  const table = [`| ${markdownText(title)} | ${isPinned ? "pinned" : ""} |`, "|:--|--:|", ...sections.flatMap(section)];
  const links = Object.entries(LINKS).map(([text, command]) => `[${text}](command:${command})`);
  const blocks = [
    ...alerts.map((alert) => `**${markdownText(alert)}**`),
    table.join("\n"),
    ...remarks.map(markdownText),
    links.join(" · "),
  ];
  const markdown = new MarkdownString(blocks.join("\n\n"));
  markdown.isTrusted = { enabledCommands: Object.values(LINKS) };
  return markdown;
}
