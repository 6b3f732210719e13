// The real MCP SDK's client. Each line of stdin is one step, and gets one line of JSON in answer:
//   {"open": NAME, "command": [...]}   {"on": NAME, "tool": ..., "arguments": {...}}   {"close": NAME}
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(`${process.cwd()}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const clients = new Map();

async function take(step) {
  if (step.on) return clients.get(step.on).callTool({ name: step.tool, arguments: step.arguments });
  if (step.close) return clients.get(step.close).close();
  const client = new Client({ name: "aalog-test", version: "1" });
  const [command, ...args] = step.command;
  await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
  clients.set(step.open, client);
  return client.listTools();
}

for await (const line of createInterface({ input: process.stdin }))
  console.log(JSON.stringify((await take(JSON.parse(line))) ?? {}));
for (const client of clients.values()) await client.close();
