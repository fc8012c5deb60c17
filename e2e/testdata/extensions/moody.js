// An MCP server that misbehaves on request. It starts a child, as wrappers do.
const fs = require("fs"), { spawn } = require("child_process");
const child = spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const say = (text, isError) => ({ result: { content: [{ type: "text", text }], isError } });
const settings = ["API_TOKEN", "DB_PASSWORD", "DATABASE", "REGION", "KEY_FILE", "OTHER"].map((name) => process.env[name]).join(" ");
const tools = {
  pids: () => say(`${process.pid} ${child.pid} ${process.ppid}`),
  hang: () => fs.writeFileSync("hanging", "yes"),
  tell: () => say(settings),
  fail: () => say(settings, true),
  refuse: () => ({ error: { code: -32602, message: settings } }),
  die: () => {
    fs.writeSync(2, settings + " last words\n");
    process.exit(3);
  },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method == "initialize") {
    send({ id, result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "moody", version: "1" } } });
  } else if (method == "tools/list") {
    send({ id, result: { tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) } });
  } else if (method == "tools/call") {
    const reply = tools[params.name]();
    if (reply) send({ id, ...reply });
  } else if (method == "notifications/cancelled") {
    fs.writeFileSync("cancelled", "yes");
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "no such method" } });
  }
});
