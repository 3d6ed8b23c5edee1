// Keeps text from session files from being read as markup.

/** For labels and messages, where `$(name)` is an icon and `[text](command:name)` a link. */
export const literal = (text: string): string => text.replace(/([$\]])\(/g, "$1\u200b(");

/** An indented Markdown code block, which, unlike a fenced one, no text can end early. */
export const codeBlock = (lines: string[]): string => lines.map((line) => `    ${line}\n`).join("");

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
