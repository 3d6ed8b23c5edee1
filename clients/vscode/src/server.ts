// Runs the server, and restarts it with back-off.

import { dirname } from "node:path";
import { EventEmitter, window } from "vscode";
import {
  CloseAction,
  ErrorAction,
  LanguageClient,
  MessageType,
  ShowMessageNotification,
} from "vscode-languageclient/node";
import { findProgram } from "./program";
import { literal, messageOf } from "./text";
import type { Notifications, Requests } from "./wire";

export const TOPICS = ["status", "brief"] as const;
const EVERY_TOPIC = [...TOPICS, "overview"] as const;
/** The latest push of each topic. */
export type News = { [Topic in (typeof EVERY_TOPIC)[number]]?: Notifications[`costline/${Topic}`] };

const FIRST_DELAY = 500; // Milliseconds.
const LONGEST_DELAY = 60_000;
const STEADY = 30_000; // A server that ran this long has recovered, and its next failure is news.

/** The stock client raises several notifications for each failure. This one only logs them. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server {
  /** Why it is not running, if it failed. */
  problem: string | undefined;
  readonly log = window.createOutputChannel("costline", { log: true });
  /** Fires when it has started or stopped. Either way, earlier subscriptions are gone. */
  readonly stateChanged = new EventEmitter<void>();
  readonly pushed = new EventEmitter<[subscription: number, news: News]>();
  private client: LanguageClient | undefined;
  private failures = 0;
  private retry: NodeJS.Timeout | undefined;

  constructor(private readonly extensionFolder: string) {}

  get isRunning(): boolean {
    return this.client?.isRunning() ?? false;
  }

  async request<Method extends keyof Requests>(
    method: Method,
    params: Requests[Method]["params"],
  ): Promise<Requests[Method]["result"]> {
    if (!this.client?.isRunning()) throw new Error(this.problem ?? "the server is still starting");
    return this.client.sendRequest(method, params);
  }

  unsubscribe(subscription: number | undefined): void {
    // It can fail only if the server has gone, and the subscription with it.
    if (subscription !== undefined) this.request("costline/unsubscribe", { subscription }).catch(() => undefined);
  }

  async restart(): Promise<void> {
    const stopped = this.stop();
    this.failures = 0;
    this.problem = undefined;
    this.stateChanged.fire();
    await Promise.all([stopped, this.launch()]);
  }

  async stop(): Promise<void> {
    clearTimeout(this.retry);
    const client = this.client;
    this.client = undefined;
    // This fails for a server that is still starting or is stuck, and the client then kills it.
    await client?.dispose().catch(() => undefined);
  }

  private async launch(): Promise<void> {
    let client: LanguageClient;
    try {
      client = this.client = this.createClient();
    } catch (error) {
      return this.fail(messageOf(error));
    }
    try {
      await client.start();
    } catch {
      if (client === this.client) this.fail("the server did not start");
      return;
    }
    if (client === this.client) {
      this.problem = undefined;
      this.stateChanged.fire();
    }
  }

  private createClient(): LanguageClient {
    const [command, ...args] = findProgram(this.extensionFolder);
    const started = Date.now();
    // Python and Windows both load code from the current folder, which would otherwise be the workspace.
    const program = { command, args: [...args, "serve"], options: { cwd: dirname(command) } };
    const client: LanguageClient = new QuietClient("costline", "costline", program, {
      outputChannel: this.log,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          if (client === this.client) {
            if (Date.now() - started > STEADY) this.failures = 0;
            this.fail(client.isRunning() ? "the server stopped" : "the server did not start");
          }
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
    });
    for (const topic of EVERY_TOPIC) {
      client.onNotification(`costline/${topic}`, (payload) => {
        if (client === this.client) this.pushed.fire([payload.subscription, { [topic]: payload }]);
      });
    }
    client.onNotification(ShowMessageNotification.type, ({ type, message }) => {
      void (type === MessageType.Error ? window.showErrorMessage : window.showWarningMessage)(literal(message));
    });
    return client;
  }

  private fail(problem: string): void {
    this.client = undefined;
    this.problem = problem;
    this.log.error(problem);
    if (this.failures === 0) {
      window
        .showWarningMessage(literal(`costline: ${problem}. Retrying.`), "Show Log")
        .then((chosen) => chosen && this.log.show());
    }
    this.retry = setTimeout(() => this.launch(), Math.min(FIRST_DELAY * 2 ** this.failures++, LONGEST_DELAY));
    this.stateChanged.fire();
  }
}
