import { commands, type ExtensionContext, window, workspace } from "vscode";
import { Chats } from "./chats";
import { Panel } from "./panel";
import { pickChat, setBudget } from "./prompts";
import { Server } from "./server";
import { showStatusBar } from "./statusBar";
import { literal, messageOf } from "./text";

let running: Server | undefined;

function command(name: string, action: () => unknown) {
  return commands.registerCommand(`costline.${name}`, async () => {
    try {
      await action();
    } catch (error) {
      void window.showErrorMessage(literal(`costline: ${messageOf(error)}`));
    }
  });
}

export function activate({ extensionPath, subscriptions }: ExtensionContext): void {
  const server = new Server(extensionPath);
  const chats = new Chats(server, subscriptions);
  const panel = new Panel(server, chats);
  subscriptions.push(
    panel,
    chats.changed.event(panel.refresh),
    ...showStatusBar(server, chats),
    command("show", () => panel.show()),
    command("pick", () => pickChat(server, chats)),
    command("budget", () => setBudget(server, chats, "chat")),
    command("dailyBudget", () => setBudget(server, chats, "day")),
    command("weeklyBudget", () => setBudget(server, chats, "week")),
    command("monthlyBudget", () => setBudget(server, chats, "month")),
    command("restart", () => server.restart()),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("costline.path") && server.restart()),
  );
  running = server;
  void server.restart();
}

export const deactivate = (): Promise<void> | undefined => running?.stop();
