// The commands that ask the user something.

import { type QuickPickItem, window } from "vscode";
import { type Chats, localFolders } from "./chats";
import type { Server } from "./server";
import { literal, messageOf } from "./text";
import type { BudgetParams, Summary, Target } from "./wire";

type Scope = NonNullable<BudgetParams["scope"]>;
type Choice = QuickPickItem & { target?: Target; updated: number };

const BUDGET_TITLES: Record<Scope, string> = {
  chat: "Budget for this chat and its subagents",
  day: "Daily budget for all chats",
  week: "Weekly budget for all chats",
  month: "Monthly budget for all chats",
};

function choices({ session, inclusive }: Summary, pinnedFile: string | undefined): Choice[] {
  if (!session) return [];
  const isPinned = session.file === pinnedFile;
  const time =
    session.updated && new Date(session.updated).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return [
    {
      label: (isPinned ? "$(pinned) " : "") + literal(session.title ?? session.id),
      description: isPinned ? `${inclusive.text} · pinned` : inclusive.text,
      detail: literal([session.agent, time, session.cwd].filter(Boolean).join(" · ")),
      target: { file: session.file },
      updated: session.updated ?? 0,
    },
  ];
}

async function listChats(server: Server, pinnedFile: string | undefined): Promise<Choice[]> {
  const scopes = localFolders().map((folder) => ({ cwd: folder.uri.fsPath }));
  const lists = await Promise.all(
    (scopes.length ? scopes : [{}]).map((scope) => server.request("costline/sessions", scope)),
  );
  // One workspace folder can lie inside another.
  const byFile = new Map(lists.flatMap((list) => list.sessions).map((summary) => [summary.session?.file, summary]));
  const found = [...byFile.values()].flatMap((summary) => choices(summary, pinnedFile));
  found.sort((first, second) => second.updated - first.updated);
  return [{ label: "$(sync) Follow the newest chat", updated: 0 }, ...found];
}

export async function pickChat(server: Server, chats: Chats): Promise<void> {
  const options = { placeHolder: "The chat to show in the status bar", matchOnDetail: true };
  const pinnedFile = chats.pinned && chats.shown?.status?.session?.file;
  const choice = await window.showQuickPick(listChats(server, pinnedFile), options);
  if (choice) await chats.pin(choice.target);
}

export async function setBudget(server: Server, chats: Chats, scope: Scope): Promise<void> {
  // By file, so that the cap goes to the chat the user saw, even if a newer one starts while they type.
  const session = chats.shown?.status?.session;
  if (scope === "chat" && !session) throw new Error(server.problem ?? "there is no chat to cap here yet");
  const target = session ? { file: session.file } : chats.shown?.target;
  // In the chat's box the words can name a period themselves, as they do in an agent.
  const typed = (words: string) => (scope === "chat" ? words : `${scope} ${words}`);
  const words = await window.showInputBox({
    title: BUDGET_TITLES[scope],
    placeHolder: "An amount in US dollars, +2 to raise it, off, or default",
    prompt: literal((await server.request("costline/budget", { target, scope })).text),
    validateInput: (words) =>
      server.request("costline/checkBudget", { typed: typed(words) }).catch((error) => literal(messageOf(error))),
  });
  if (!words?.trim()) return;
  const { text } = await server.request("costline/budget", { target, typed: typed(words) });
  void window.showInformationMessage(literal(`costline: ${text}`));
}
