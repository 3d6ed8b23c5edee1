// A subagent extension that costline knows nothing of. Its children load no extension, and it reports their usage.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createAgentSession, DefaultResourceLoader, getAgentDir, SessionManager } from "@earendil-works/pi-coding-agent";

async function inProcess(task, cwd) {
  const resourceLoader = new DefaultResourceLoader({ cwd, agentDir: getAgentDir(), noExtensions: true });
  await resourceLoader.reload();
  const { session } = await createAgentSession({ resourceLoader, sessionManager: SessionManager.inMemory(cwd) });
  await session.prompt(task);
  const { tokens, cost } = session.getSessionStats();
  return { ...tokens, totalTokens: tokens.total, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: cost } };
}

async function spawned(task) {
  await once(spawn(process.execPath, [process.argv[1], "--no-extensions", "-p", task], { stdio: "ignore" }), "close");
}

export default function (pi) {
  pi.registerTool({
    name: "helper",
    description: "Runs a subagent",
    parameters: { type: "object", properties: { task: { type: "string" }, how: { type: "string" } } },
    async execute(_id, { task, how }, _signal, _onUpdate, ctx) {
      const usage = await (how === "spawned" ? spawned(task) : inProcess(task, ctx.cwd));
      return { content: [{ type: "text", text: "Finished." }], usage };
    },
  });
}
