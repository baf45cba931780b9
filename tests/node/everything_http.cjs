// Serves the reference server over streamable HTTP, with sessions. Its own launcher listens on every interface.
//   node everything_http.cjs PORT    (prints the port that it got)
const { randomUUID } = require("node:crypto");
const http = require("node:http");
const { pathToFileURL } = require("node:url");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const reference = import(pathToFileURL(require.resolve("@modelcontextprotocol/server-everything/dist/server/index.js")));
const sessions = new Map();

const listener = http.createServer(async (request, response) => {
  const id = request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) return response.writeHead(404).end();
  let transport = sessions.get(id);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (fresh) => sessions.set(fresh, transport),
    });
    await (await reference).createServer().server.connect(transport);
  }
  await transport.handleRequest(request, response);
});
reference.then(() => listener.listen(Number(process.argv[2]), "127.0.0.1", () => console.log(listener.address().port)));
