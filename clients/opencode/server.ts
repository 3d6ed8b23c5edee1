/** The part of the plugin that runs where the agent sends its requests. It refuses each one that a cap forbids. */

import { Guard } from "./guard.ts";

type Request = { sessionID: string };
type Event = { type: string; properties?: Partial<Request>; data?: Partial<Request> };

type ContextV1 = {
  directory: string;
  client: { app: { log(entry: { body: { service: string; level: "warn"; message: string } }): Promise<unknown> } };
};

type ContextV2 = {
  location: { directory: string };
  session: { hook(name: "model.request", run: (request: Request) => Promise<void>): Promise<unknown> };
  event: { subscribe(options: { signal: AbortSignal }): AsyncIterable<Event> };
};

export default {
  id: "costline",

  /** OpenCode 1 and Kilo. */
  async server({ directory, client }: ContextV1) {
    const log = (message: string) => client.app.log({ body: { service: "costline", level: "warn", message } });
    const guard = new Guard(directory, (message) => log(message).catch(() => {}));
    return {
      "chat.params": ({ sessionID }: Request) => guard.check(sessionID),
      async event({ event }: { event: Event }) {
        if (event.type === "session.idle") guard.save(event.properties?.sessionID);
      },
      dispose: async () => guard.close(),
    };
  },

  /** OpenCode 2. */
  async setup(context: ContextV2) {
    const guard = new Guard(context.location.directory, console.warn);
    const ended = new AbortController();
    await context.session.hook("model.request", ({ sessionID }) => guard.check(sessionID));

    async function saveAfterEachRun(): Promise<void> {
      for await (const event of context.event.subscribe({ signal: ended.signal })) {
        if (event.type.startsWith("session.execution.")) guard.save(event.data?.sessionID);
      }
    }
    saveAfterEachRun().catch(() => {});
    return () => {
      ended.abort();
      guard.close();
    };
  },
};
