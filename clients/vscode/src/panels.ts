// The three panels: one chat, the overview of all chats, and a period's report.

import { type Memento, window } from "vscode";
import type { Chats } from "./chats";
import { type Content, Panel } from "./panel";
import type { Server } from "./server";
import { messageOf } from "./text";
import type { Target } from "./wire";

const REPORT_PERIOD = "reportPeriod"; // Its key in the workspace's state.
const PERIODS = [
  { label: "Today", period: "today" },
  { label: "Yesterday", period: "yesterday" },
  { label: "This week", period: "week" },
  { label: "Last week", period: "last-week" },
  { label: "This month", period: "month" },
  { label: "Last month", period: "last-month" },
  { label: "The last 30 days", period: "30d" },
  { label: "All time", period: "all" },
];

export class ChatPanel extends Panel {
  constructor(
    server: Server,
    private readonly chats: Chats,
  ) {
    super(server, "costline");
    chats.changed.event(this.refresh);
  }

  showCurrent(): void {
    if (this.server.problem) throw new Error(this.server.problem);
    if (!this.chats.shown && this.server.isRunning) throw new Error("open a folder or pick a chat first");
    this.show();
  }

  async openChat(target: Target): Promise<void> {
    await this.chats.pin(target);
    this.show();
  }

  protected content(): Content {
    const status = this.chats.shown?.status;
    return {
      title: this.chats.pinned ? "Cost (pinned)" : "Cost",
      page: status && { subscription: status.subscription },
      subject: status?.session?.file,
    };
  }
}

export class OverviewPanel extends Panel {
  /** It exists only while the panel is in sight, since the server then follows every chat. */
  private subscription: Promise<number | undefined> | undefined;

  constructor(server: Server) {
    super(server, "costline.overview");
    server.pushed.event(([, news]) => news.overview && this.refresh());
    server.stateChanged.event(() => {
      this.subscription = undefined;
      this.onViewChanged();
    });
  }

  protected override onViewChanged(): void {
    if (this.isVisible && this.server.isRunning) {
      this.subscription ??= this.subscribe();
    } else {
      void this.subscription?.then((number) => this.server.unsubscribe(number));
      this.subscription = undefined;
    }
    super.onViewChanged();
  }

  private async subscribe(): Promise<number | undefined> {
    try {
      return (await this.server.request("costline/subscribe", { topics: ["overview"] })).subscription;
    } catch (error) {
      this.server.log.error(messageOf(error));
    }
  }

  protected content(): Content {
    return { title: "All chats", page: { view: "overview" } };
  }
}

/** It is made again whenever it comes into sight. */
export class ReportPanel extends Panel {
  constructor(
    server: Server,
    private readonly state: Memento,
  ) {
    super(server, "costline.report");
  }

  async askAndShow(): Promise<void> {
    const choice = await window.showQuickPick(PERIODS, { placeHolder: "The period to report on" });
    if (choice) await this.showPeriod(choice.period);
  }

  async showPeriod(period: string): Promise<void> {
    await this.state.update(REPORT_PERIOD, period);
    this.show();
    this.refresh();
  }

  protected content(): Content {
    const period = this.state.get<string>(REPORT_PERIOD);
    return { title: "Cost report", page: { view: "report", period }, subject: period };
  }
}
