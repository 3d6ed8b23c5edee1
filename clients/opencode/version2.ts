/** Connects the display to the terminal of OpenCode 2. */

import type { Element } from "@opentui/solid";
import { Display, type Host } from "./display.ts";

type Colour = { base: unknown };

type Context = {
  location?: { directory: string };
  theme: {
    text: Colour & { muted: unknown; feedback: Record<"info" | "success" | "warning" | "error", Colour> };
    background: Colour;
    hue: Record<"accent" | "interactive", Record<number, unknown>>;
  };
  ui: {
    router: { current(): { type: string; sessionID?: string } };
    toast: { show(toast: { message: string; variant: string; duration: number }): void };
    dialog: {
      show(render: () => Element): void;
      set(options: { size: "xlarge"; centered: boolean }): void;
      clear(): void;
      prompt(options: { title: string; description: string; placeholder: string }): Promise<string | undefined>;
    };
    slot(claim: { append: string; render(): Element | undefined }): void;
  };
  keymap: { layer(make: () => { mode: "global"; commands: object[] }): void };
};

const TOAST_DURATION = 8000;

function hostOf(context: Context): Host {
  const { router, toast, dialog } = context.ui;
  return {
    directory: context.location?.directory ?? process.cwd(),
    session: () => (router.current().type === "session" ? router.current().sessionID : undefined),
    colours() {
      const { text, background, hue } = context.theme;
      const { info, success, warning, error } = text.feedback;
      return {
        text: text.base,
        muted: text.muted,
        faint: text.muted,
        background: background.base,
        accent: hue.interactive[200],
        special: hue.accent[200],
        info: info.base,
        ok: success.base,
        warning: warning.base,
        error: error.base,
      };
    },
    toast: (message, variant) => toast.show({ message, variant, duration: TOAST_DURATION }),
    openDialog(render) {
      dialog.show(render);
      dialog.set({ size: "xlarge", centered: true });
    },
    closeDialog: () => dialog.clear(),
    ask: (title, description, placeholder) => dialog.prompt({ title, description, placeholder }),
  };
}

export function startInVersion2(context: Context): () => void {
  const display = new Display(hostOf(context));
  const commands = display.commands.map(({ name, description, run }) => ({
    id: `costline.${name}`,
    title: description,
    group: "costline",
    palette: true,
    slash: name === "budget" ? { name, arguments: true } : { name },
    run,
  }));
  context.ui.slot({
    append: "app",
    render() {
      display.followSession();
      context.keymap.layer(() => ({ mode: "global", commands }));
      return undefined;
    },
  });
  context.ui.slot({ append: "prompt.footer.status", render: () => display.status() });
  return () => display.close();
}
