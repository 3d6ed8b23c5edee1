/** The part of the plugin that runs in the terminal: the status segment, /cost, /trends and /budget. */

import { startInVersion1 } from "./version1.ts";
import { startInVersion2 } from "./version2.ts";

export default { id: "costline", tui: startInVersion1, setup: startInVersion2 };
