import { commands, type ExtensionContext, window, workspace } from "vscode";
import { Chats } from "./chats";
import { ChatPanel, OverviewPanel, ReportPanel } from "./panels";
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

export function activate({ extensionPath, subscriptions, workspaceState }: ExtensionContext): void {
  const server = new Server(extensionPath);
  const chats = new Chats(server, workspaceState, subscriptions);
  const chatPanel = new ChatPanel(server, chats);
  const overviewPanel = new OverviewPanel(server);
  const reportPanel = new ReportPanel(server, workspaceState);
  for (const panel of [overviewPanel, reportPanel]) {
    panel.asked.event((message) =>
      message.type === "costline.open" ? chatPanel.openChat(message.target) : reportPanel.showPeriod(message.period),
    );
  }
  subscriptions.push(
    chatPanel,
    overviewPanel,
    reportPanel,
    ...showStatusBar(server, chats),
    command("show", () => chatPanel.showCurrent()),
    command("overview", () => overviewPanel.show()),
    command("report", () => reportPanel.askAndShow()),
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
