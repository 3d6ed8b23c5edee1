/** The part of protocol.md that this extension uses. */

export type Target = { file?: string; sessionId?: string; subagent?: string };
export type Level = "ok" | "warning" | "error";
export type Style = Level | "text" | "strong" | "muted" | "faint" | "accent" | "info" | "special" | "selected";
export type Span = { text: string; style: Style };
export type Frame = { lines: Span[][]; cursor: number | null; close: boolean; open: Target | null };
export type Gate = { allow: boolean; reason: string | null; notice: string | null };
export type Settings = { widget: boolean; shortcut: string; placement: "belowEditor" | "aboveEditor" };

export type Status = {
  subagents: number;
  inclusive: { text: string };
  budgets: { level: Level }[];
  segments: { name: string; text: string; level: Level }[];
};

export type Results = {
  "costline/subscribe": { subscription: number };
  "costline/settings": { pi: Settings };
  "costline/hint": null;
  "costline/render": Frame;
  "costline/gate": Gate;
  "costline/budget": { text: string };
  "costline/cost": { text: string };
  "costline/trends": { text: string };
  initialize: object;
};
