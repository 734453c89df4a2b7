// An HTTP server that dies when a client leaves before its reply: fragile.mjs PORT [sound]
import { serveHttp, tool } from './lib/server.mjs';

const [port, sound] = process.argv.slice(2);

// A client's first call after connecting is held until it leaves, so the flaw needs no race.
function intercept(_request, response, body) {
  const held = body.includes('"id":2,"method":"tools/call"');
  if (held) response.on('close', () => sound || process.exit(1));
  return held;
}

serveHttp({ tools: { work: tool([], () => 'done') } }, { port, intercept });
