/** Connects the display to the terminal of OpenCode 1 and Kilo. */

import { type Element, useRenderer } from "@opentui/solid";
import { type Command, Display, type Host, interceptKeys } from "./display.ts";
import { element } from "./paint.ts";

type ThemeColour = "text" | "textMuted" | "primary" | "accent" | "info" | "success" | "warning" | "error";

type Api = {
  state: { path: { directory: string } };
  route: { current: { name: string; params?: { sessionID?: string } } };
  theme: { current: Record<ThemeColour | "backgroundPanel" | "border", unknown> };
  ui: {
    toast(toast: { message: string; variant: string; duration: number }): void;
    dialog: {
      open: boolean;
      replace(render: () => Element, onClose?: () => void): void;
      setSize(size: "xlarge"): void;
      clear(): void;
    };
    DialogPrompt(properties: {
      title: string;
      description(): Element;
      placeholder: string;
      onConfirm(value: string): void;
    }): Element;
  };
  slots: { register(plugin: { slots: Record<string, () => Element | undefined> }): void };
  keymap: { registerLayer(layer: { commands: object[] }): void };
  lifecycle: { onDispose(run: () => void): void };
};

const TOAST_DURATION = 8000;

function hostOf({ state, route, theme, ui }: Api): Host {
  return {
    directory: state.path.directory || process.cwd(),
    session: () => (route.current.name === "session" ? route.current.params?.sessionID : undefined),
    colours() {
      const { text, textMuted, primary, accent, info, success, warning, error, backgroundPanel } = theme.current;
      const plain = { text, muted: textMuted, faint: textMuted, background: backgroundPanel };
      return { ...plain, accent: primary, special: accent, info, ok: success, warning, error };
    },
    toast: (message, variant) => ui.toast({ message, variant, duration: TOAST_DURATION }),
    openDialog(render) {
      ui.dialog.replace(render);
      ui.dialog.setSize("xlarge");
    },
    closeDialog: () => ui.dialog.clear(),
    ask: (title, text, placeholder) =>
      new Promise((resolve) => {
        const description = () => element("text", { fg: theme.current.textMuted }, text);
        function onConfirm(value: string): void {
          resolve(value);
          ui.dialog.clear();
        }
        ui.dialog.replace(
          () => ui.DialogPrompt({ title, description, placeholder, onConfirm }),
          () => resolve(undefined),
        );
      }),
  };
}

/** Left to the agent, "/budget 2" would go to the model as a prompt, and Kilo would complete "/cost" to its own. */
function runTypedCommands(api: Api, commands: Command[]): void {
  const renderer = useRenderer();
  interceptKeys((key) => {
    const editor = key === "enter" && !api.ui.dialog.open ? renderer.currentFocusedRenderable : null;
    const [, name, words] = /^\s*\/(\w+)(\s.*)?$/s.exec(editor?.plainText ?? "") ?? [];
    const command = commands.find((each) => each.name === name);
    if (!command) return false;
    editor?.clear?.();
    command.run(words);
    return true;
  });
}

export async function startInVersion1(api: Api): Promise<void> {
  const display = new Display(hostOf(api));
  api.lifecycle.onDispose(() => display.close());
  api.slots.register({
    slots: {
      app() {
        display.followSession();
        runTypedCommands(api, display.commands);
        return undefined;
      },
      session_prompt_right: () => display.status(),
    },
  });
  api.keymap.registerLayer({
    commands: display.commands.map(({ name, description, run }) => ({
      name: `costline.${name}`,
      title: description,
      category: "costline",
      namespace: "palette",
      slashName: name,
      run: () => run(),
    })),
  });
}
