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

interface Totals {
  text: string;
}

export interface Summary {
  session: Session | null;
  direct: Totals;
  inclusive: Totals;
}

export interface Breakdown extends Summary {
  subscription: number;
  tree: { name: string; depth: number; inclusive: Totals }[];
  models: { model: string; totals: Totals }[];
  budgets: { text: string }[];
  windows: { text: string; detail: string }[];
  notes: string[];
}

export interface Status extends Summary {
  subscription: number;
  level: Level;
  text: string;
}

export interface News {
  status?: Status;
  breakdown?: Breakdown;
}

export const TOPICS: (keyof News)[] = ["status", "breakdown"];

type Chat = { subscription: number } | { target: Target };

export interface Requests {
  subscribe: [{ target: Target; topics: string[] }, { subscription: number }];
  unsubscribe: [{ subscription: number }, null];
  page: [Chat & { nonce: string }, { html: string }];
  sessions: [{ cwd?: string }, { sessions: Summary[] }];
  budget: [Chat & { scope: Scope; cap?: string }, { text: string }];
}
