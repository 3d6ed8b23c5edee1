/** One costline process. The installer writes its absolute command into costline-server.json. */

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import type { Requests } from "./protocol.ts";

type AllRequests = Requests & { initialize: { result: object } };
/** What each request is answered with. */
export type Results = { [Method in keyof AllRequests]: AllRequests[Method]["result"] };

const INVALID_PARAMS = -32602;
const LAST_WORDS = 2000;

/** The server understood and said no, in words meant for the user. */
export class Refusal extends Error {}

export function complaint(error: unknown): string {
  return `costline: ${(error as Error).message.replace(/\p{Cc}+/gu, " ")}`;
}

export function start(...words: string[]): ChildProcessWithoutNullStreams {
  const { command } = JSON.parse(readFileSync(new URL("./costline-server.json", import.meta.url), "utf8"));
  // Windows looks for a program in the current folder first, and that is anybody's project.
  const child = spawn(command[0], [...command.slice(1), ...words], { cwd: homedir(), windowsHide: true });
  // A broken pipe is followed by "close" or "error", which say more.
  child.stdin.on("error", () => {});
  return child;
}

type Message = {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
};

export type Listener = { notified(method: string, params: unknown): void; ended(why: Error): void };

/** JSON-RPC with `costline serve`. */
export class Server {
  private readonly child = start("serve");
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private readonly listener: Listener;
  private unread = Buffer.alloc(0);
  private log = "";
  private lastId = 0;
  private end?: Error;

  constructor(listener: Listener) {
    this.listener = listener;
    this.child.stdout.on("data", (chunk: Buffer) => this.read(chunk));
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.log = (this.log + text).slice(-LAST_WORDS);
    });
    this.child.on("error", (error) => this.close(error));
    this.child.on("close", (status, signal) => {
      const lastWords = signal ? "" : this.log.trim().split("\n").at(-1);
      this.close(new Error(lastWords || `the server ended with ${signal ?? `status ${status}`}`));
    });
  }

  async initialize(rootPath: string): Promise<void> {
    await this.request("initialize", { processId: process.pid, rootPath, capabilities: {} });
    this.send({ method: "initialized", params: {} });
  }

  request<Method extends keyof Results>(method: Method, params: object): Promise<Results[Method]> {
    if (this.end) return Promise.reject(this.end);
    return new Promise((resolve, reject) => {
      this.pending.set(++this.lastId, { resolve, reject });
      this.send({ id: this.lastId, method, params });
    });
  }

  /** The end of its input makes the server save and exit. The agent need not wait for that. */
  close(why: Error): void {
    if (this.end) return;
    this.end = why;
    for (const stream of [this.child.stdin, this.child.stdout, this.child.stderr]) stream.destroy();
    this.child.unref();
    for (const { reject } of this.pending.values()) reject(why);
    this.pending.clear();
    this.listener.ended(why);
  }

  private send(message: Message): void {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    this.child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  private read(chunk: Buffer): void {
    this.unread = Buffer.concat([this.unread, chunk]);
    try {
      for (let message = this.next(); message; message = this.next()) this.take(message);
    } catch (error) {
      this.close(error as Error);
    }
  }

  private next(): Message | undefined {
    const gap = this.unread.indexOf("\r\n\r\n");
    if (gap < 0) return;
    const length = /content-length: *(\d+)/i.exec(this.unread.toString("latin1", 0, gap));
    if (!length) throw new Error("the server wrote something that is no message");
    const end = gap + 4 + Number(length[1]);
    if (this.unread.length < end) return;
    const body = this.unread.toString("utf8", gap + 4, end);
    this.unread = this.unread.subarray(end);
    return JSON.parse(body);
  }

  private take({ id = 0, method, params, result, error }: Message): void {
    if (method) {
      this.listener.notified(method, params);
      return;
    }
    const request = this.pending.get(id);
    this.pending.delete(id);
    if (error) request?.reject(new (error.code === INVALID_PARAMS ? Refusal : Error)(error.message));
    else request?.resolve(result);
  }
}
