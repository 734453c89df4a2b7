// Servers that exercise the client: client-quirks.mjs KIND. An HTTP kind prints its port.
import http from 'node:http';
import readline from 'node:readline';
import { readBody, responder, sendJson, serveHttp, serveStdio, tool } from './lib/server.mjs';

const kind = process.argv[2];
const line = (text) => process.stdout.write(`${text}\n`);
const never = () => new Promise(() => {});
const held = [];
const mirrored = {
  type: 'object',
  properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
};

const tools = {
  echo: tool(['text'], ({ text }) => text),
  hold: tool([], () => new Promise((resolve) => held.push(resolve))),
  release: tool([], () => {
    setImmediate(held.pop(), 'held');
    return 'released';
  }),
  silent: tool([], never),
  exit: tool([], () => process.exit(1)),
  huge: tool([], () => 'x'.repeat(33 << 20)),
  flood: tool([], () => {
    line('noise\n'.repeat(100_001));
    return never();
  }),
  endless: tool([], () => {
    const more = () => process.stdout.write(Buffer.alloc(1 << 20, 'x'), () => setImmediate(more));
    more();
    return never();
  }),
  odd: tool([], (_, { id }) => {
    line(`ready{"id":${id},"result":{"cut":"\\ud83d","big":${'9'.repeat(30)},"nan":NaN}}`);
    return never();
  }),
  ask: tool([], (_, { params }) =>
    params.requestState
      ? `${params.requestState} ${params.inputResponses.form.content.name}`
      : {
          resultType: 'input_required',
          requestState: 'kept',
          inputRequests: {
            form: { method: 'elicitation/create', params: { requestedSchema: {} } },
          },
        },
  ),
  headers: tool(mirrored, (_, { request }) => JSON.stringify(request.headers)),
};

const pages = { first: ['a', ''], '': ['b', 'again'], again: ['b', 'again'] };
const methods = {
  'prompts/list': ({ cursor = 'first' }) => ({
    prompts: [{ name: pages[cursor][0] }],
    nextCursor: pages[cursor][1],
  }),
};
const legacy = { tools, methods, eras: ['legacy'] };
const respond = responder(legacy);
const announce = (server) => line(server.address().port);
const event = (message) => `data: ${JSON.stringify(message)}\r\n\r\n`;
const eventStream = { 'content-type': 'text/event-stream' };

// Each session serves one tool call, whose reply comes only when the stream is resumed.
function serveSessions() {
  let session = 0;
  let parked;
  return async (request, response) => {
    if (request.headers['last-event-id'] === '7')
      return response.writeHead(200, eventStream).end(event(parked));
    if (request.method !== 'POST') return sendJson(response, 405);
    const body = await readBody(request);
    const { method } = JSON.parse(body);
    if (method === 'initialize')
      return sendJson(response, 200, await respond(body), { 'mcp-session-id': `s${++session}` });
    if (!request.headers['mcp-session-id']) return sendJson(response, 400);
    if (request.headers['mcp-session-id'] !== `s${session}`) return sendJson(response, 404);
    if (method !== 'tools/call') return sendJson(response, 202);
    parked = await respond(body);
    session++;
    response.writeHead(200, eventStream).end('id: 7\nretry: 1\ndata:\n\n');
  };
}

function serveEventStream(endpoint) {
  let stream;
  return async (request, response) => {
    if (request.method === 'GET') {
      stream = response.writeHead(200, eventStream);
      return stream.write(`event: endpoint\ndata: ${endpoint}\n\n`);
    }
    if (request.url !== endpoint) return sendJson(response, 404);
    const reply = await respond(await readBody(request));
    response.writeHead(202).end('Accepted');
    if (reply) stream.write(event(reply));
  };
}

function listen(handler) {
  const server = http.createServer(handler).listen(0, '127.0.0.1', () => announce(server));
}

const kinds = {
  modern: () => serveStdio({ tools, methods, instructions: 'Be brief.' }),
  legacy: () => {
    line('Server is starting');
    serveStdio(legacy);
  },
  'ignores-probe': () =>
    readline.createInterface({ input: process.stdin }).on('line', async (text) => {
      const reply = await respond(text);
      if (reply?.result) line(JSON.stringify(reply));
    }),
  http: () => serveHttp({ tools }).then(announce),
  'http-sessions': () => listen(serveSessions()),
  'http-sse': () => listen(serveEventStream('/messages?id=1')),
  'http-sse-elsewhere': () => listen(serveEventStream('http://127.0.0.2:9/messages')),
  'http-locked': () =>
    serveHttp(
      { tools },
      {
        intercept: (request, response) =>
          request.headers.authorization !== 'Bearer fresh' && response.writeHead(401).end(),
      },
    ).then(announce),
};
kinds[kind]();
