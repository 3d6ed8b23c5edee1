/** The extension for a subagent that would not load the whole of it. It only stops at the cap and saves. */

import { guardWorkers } from "./workers.ts";

export default function guardSubagent(): void {
  guardWorkers();
}
