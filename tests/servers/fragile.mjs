// An HTTP server that dies when a client leaves before its reply: fragile.mjs PORT [sound]
import { serveHttp, tool } from './lib/server.mjs';

const [port, sound] = process.argv.slice(2);
const clientsSeen = new Set();

// A call whose connection is new waits for that client to leave, so the flaw needs no race.
function intercept(request, response, body) {
  const isNewClient = /"id":2,"method":"tools\/call"/.test(body) && clientsSeen.size > 1;
  if (body.includes('server/discover')) clientsSeen.add(request.socket.remotePort);
  if (isNewClient) response.on('close', () => sound || process.exit(1));
  return isNewClient;
}

serveHttp({ tools: { work: tool([], () => 'done') } }, { port, intercept });
