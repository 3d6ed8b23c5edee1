// The parts of the protocol that the extension reads.

export type Target = { cwd: string } | { file: string };
export type Level = "ok" | "warning" | "error";
export type Scope = "chat" | "day";

export interface Session {
  agent: string;
  id: string;
  file: string;
  cwd: string | null;
  title: string | null;
  updated: number | null;
}

export interface Summary {
  session: Session | null;
  inclusive: { text: string };
}

export interface Status extends Summary {
  subscription: number;
  level: Level;
  text: string;
}

type Chat = { subscription: number } | { target: Target };

export interface Requests {
  subscribe: [{ target: Target; topics: string[] }, { subscription: number }];
  unsubscribe: [{ subscription: number }, null];
  cost: [Chat, { text: string }];
  page: [Chat & { nonce: string }, { html: string }];
  sessions: [{ cwd?: string }, { sessions: Summary[] }];
  budget: [Chat & { scope: Scope; cap?: string }, { text: string }];
}
