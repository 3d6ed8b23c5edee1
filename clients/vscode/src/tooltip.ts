// The breakdown in brief. Every figure arrives ready from the server.

import { MarkdownString } from "vscode";
import { markdownText } from "./text";
import type { Breakdown } from "./wire";

const LINKS = { "Cost and trends": "costline.show", "Pick a chat": "costline.pick", "Set a budget": "costline.budget" };
const MOST_ROWS = 8;
const LONGEST_NAME = 60;

type Row = [name: string, figure: string];

function name(text: string): string {
  const letters = [...text];
  return markdownText(letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME - 1).join("")}…` : text);
}

/** A section's lines in the one table, which keeps all the figures in a column. */
function section([title, total]: Row, rows: Row[]): string[] {
  const more: Row[] = rows.length > MOST_ROWS ? [[`and ${rows.length - MOST_ROWS} more`, ""]] : [];
  const shown = [...rows.slice(0, MOST_ROWS), ...more];
  return [
    `| **${title}** | ${total && `**${markdownText(total)}**`} |`,
    ...shown.map(([label, figure]) => `| &emsp;${name(label)}&emsp; | ${markdownText(figure)} |`),
  ];
}

export function tooltip({
  session,
  direct,
  inclusive,
  tree,
  models,
  budgets,
  windows,
  notes,
}: Breakdown): MarkdownString {
  // Only the chat's own subagents, each with its descendants, so that the rows add up to the total.
  const spenders = tree.filter((each) => each.depth === 1).map((each): Row => [each.name, each.inclusive.text]);
  const table = [
    `| ${name(session?.title ?? session?.id ?? "")} | |`,
    "|:--|--:|",
    ...section(["Total", inclusive.text], spenders.length ? [["This chat alone", direct.text], ...spenders] : []),
    ...(models.length
      ? section(
          ["By model", ""],
          models.map((each): Row => [each.model, each.totals.text]),
        )
      : []),
  ];
  const limits = [
    ...budgets.map((each) => each.text),
    ...new Set(budgets.flatMap((each) => each.unenforced ?? [])),
    ...windows.map((each) => `${each.text} · ${each.detail}`),
  ];
  const links = Object.entries(LINKS).map(([title, command]) => `[${title}](command:${command})`);
  const blocks = [table.join("\n"), ...[...limits, ...notes].map(markdownText), links.join(" · ")];
  const markdown = new MarkdownString(blocks.join("\n\n"));
  markdown.isTrusted = { enabledCommands: Object.values(LINKS) };
  return markdown;
}
