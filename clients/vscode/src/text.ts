// Keeps text from session files from being read as markup.

/** For labels and messages, where `$(name)` is an icon and `[text](command:name)` a link. */
export const literal = (text: string): string => text.replace(/([$\]])\(/g, "$1\u200b(");

/** Not `appendText`, which leaves `|` to split a table's cell and lets a web address become a link. */
export const markdownText = (text: string): string => text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&");

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const htmlText = (text: string): string => text.replace(/[<&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
