/** The server's view of one session, kept alive across crashes. */

import { EventEmitter } from "node:events";
import type { HintParams, PiSettings, Status, Target } from "./protocol.ts";
import { type Results, Server } from "./sidecar.ts";

const FIRST_DELAY = 250;
const LONGEST_DELAY = 30_000;
/** A server that lived this long did not crash because of how it starts. */
const STEADY_AFTER = 10_000;
/** Until then a request skips the back-off, so that one crash lets no prompt past the cap. */
const HOPELESS_AFTER = 3;

type Link = { server: Server; subscription?: number };
type Hint = Omit<HintParams, "subscription">;

export class Chat extends EventEmitter<{ changed: []; settings: [PiSettings]; problem: [string]; down: [Error] }> {
  /** Undefined while the server starts or is down, so that no stale figure is shown. */
  status?: Status;
  failure?: Error;
  private target?: Target;
  private readonly cwd: string;
  /** The latest of each kind, to tell a restarted server. */
  private readonly hints = new Map<string, Hint>();
  private server?: Server;
  private link?: Promise<Link>;
  private restart?: NodeJS.Timeout;
  private failures = 0;
  private closed = false;

  /** With no target it follows no session, and each request names its own. */
  constructor(cwd: string, target?: Target) {
    super();
    this.cwd = cwd;
    this.target = target;
  }

  open(): void {
    if (this.link || this.closed) return;
    clearTimeout(this.restart);
    this.use(this.connect());
  }

  /** Turn to another session, or to none, with the same server. */
  follow(target?: Target): void {
    this.target = target;
    if (this.link) this.use(this.link.then((link) => this.resubscribe(link)));
    else this.open();
  }

  close(): void {
    this.closed = true;
    this.removeAllListeners();
    clearTimeout(this.restart);
    this.lose(new Error("the session has ended"));
  }

  /** About this chat, unless `params` has a target. */
  async request<Method extends keyof Results>(
    method: Method,
    params: { target?: Target; [name: string]: unknown } = {},
  ): Promise<Results[Method]> {
    if (this.failures < HOPELESS_AFTER) this.open();
    if (!this.link) throw this.failure;
    const { server, subscription } = await this.link;
    return server.request(method, params.target ? params : { ...params, subscription });
  }

  hint(kind: string, hint: Hint): void {
    this.hints.set(kind, hint);
    // A hint that is lost with the server is sent to the next one.
    this.link
      ?.then(({ server, subscription }) => server.request("costline/hint", { ...hint, subscription }))
      .then(() => this.emit("changed"))
      .catch(() => {});
  }

  private use(link: Promise<Link>): void {
    this.link = link;
    link.catch((error: Error) => this.link === link && this.lose(error));
  }

  private async connect(): Promise<Link> {
    const began = Date.now();
    const server: Server = new Server({
      notified: (method, params) => this.hear(method, params),
      ended: (why) => {
        if (Date.now() - began > STEADY_AFTER) this.failures = 0;
        if (this.server === server) this.lose(why);
      },
    });
    this.server = server;
    await server.initialize(this.cwd);
    this.emit("settings", (await server.request("costline/settings", { cwd: this.cwd })).pi);
    return this.subscribe(server);
  }

  private async resubscribe({ server, subscription }: Link): Promise<Link> {
    if (subscription !== undefined) await server.request("costline/unsubscribe", { subscription });
    this.status = undefined;
    this.emit("changed");
    return this.subscribe(server);
  }

  private async subscribe(server: Server): Promise<Link> {
    if (!this.target) {
      this.failure = undefined;
      return { server };
    }
    const { subscription } = await server.request("costline/subscribe", { target: this.target, topics: ["status"] });
    for (const [kind, hint] of this.hints) this.hint(kind, hint);
    return { server, subscription };
  }

  private hear(method: string, params: unknown): void {
    if (method === "window/showMessage") this.emit("problem", (params as { message: string }).message);
    if (method !== "costline/status") return;
    this.status = params as Status;
    this.failure = undefined;
    this.emit("changed");
  }

  private lose(why: Error): void {
    const server = this.server;
    this.server = this.link = this.status = undefined;
    this.failure = why;
    server?.close(why);
    if (this.closed) return;
    this.restart = setTimeout(() => this.open(), Math.min(FIRST_DELAY * 2 ** this.failures++, LONGEST_DELAY)).unref();
    if (this.failures === HOPELESS_AFTER) this.emit("down", why);
    this.emit("changed");
  }
}
