// Drives a server with the official TypeScript client, and prints what it saw as JSON.
//   node client.cjs '{"command": ..., "args": [...]} or {"url": ..., "token": ...}' '[[tool, arguments], ...]'
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(server, calls) {
  const transport = server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), {
        requestInit: { headers: { Authorization: `Bearer ${server.token}` } },
      })
    : new StdioClientTransport({ ...server, env: process.env });
  const client = new Client({ name: "grepmux-tests", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(String(error));
  await client.connect(transport);
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, args] of calls) results.push(await client.callTool({ name, arguments: args }));
  const instructions = client.getInstructions();
  console.log(JSON.stringify({ server: client.getServerVersion(), instructions, tools, results, errors }));
  await client.close();
}

main(...process.argv.slice(2).map((text) => JSON.parse(text)));
