// What the gateway's tests put behind it. Run as a program, it serves stdio in the era of argv[2].
import { randomUUID } from 'node:crypto';
import readline from 'node:readline';
import { RpcError, responder, sendJson, serveHttp, tool } from './lib/server.mjs';

const ANY = { type: 'object' };
const QUESTION = {
  method: 'elicitation/create',
  params: { message: 'Name?', requestedSchema: ANY },
};
const held = [];
const cancelled = [];
const questions = new Map();
let calls = 0;

async function ask(_, { era, params, send }) {
  if (era === 'legacy') {
    const id = randomUUID();
    const answer = await new Promise((resolve) => {
      questions.set(id, resolve);
      send({ id, ...QUESTION });
    });
    return answer.error ? 'nobody answered' : `hello ${answer.result.content.name}`;
  }
  if (params.requestState === 'own-state') return `hello ${params.inputResponses.who.content.name}`;
  return {
    resultType: 'input_required',
    requestState: 'own-state',
    inputRequests: { who: QUESTION },
  };
}

const tools = {
  echo: tool(['text'], ({ text }) => text),
  count: tool(ANY, () => ++calls),
  hidden: tool(ANY, () => 'reached'),
  pid: tool(ANY, () => process.pid),
  env: tool(ANY, () => JSON.stringify(process.env)),
  seen: tool(ANY, (_, { body, request }) => JSON.stringify({ body, headers: request?.headers })),
  region: tool(
    { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } },
    (_, { request }) => request?.headers['mcp-param-region'] ?? 'ran',
  ),
  give: tool(ANY, ({ result }) => result),
  typed: tool(ANY, (structuredContent) => ({ content: [], structuredContent }), {
    outputSchema: { type: 'object', required: ['total'] },
  }),
  remote: tool({ $ref: 'https://schemas.invalid/input.json' }, () => 'reached'),
  big: tool(ANY, ({ size }) => 'x'.repeat(size)),
  fail: tool(['text'], ({ text }) => {
    console.error(text);
    throw new RpcError(-32000, text);
  }),
  raw: tool(['json'], ({ json }, { id }) => {
    process.stdout.write(`{"jsonrpc":"2.0","id":${id},"result":${json}}\n`);
    return new Promise(() => {});
  }),
  hold: tool(ANY, ({ text }) => new Promise((resolve) => held.push(() => resolve(text)))),
  held: tool(ANY, () => held.length),
  release: tool(ANY, () => held.splice(0).map((release) => release()).length),
  cancelled: tool(ANY, () => cancelled.length),
  exit: tool(ANY, () => process.exit(1)),
  ask: tool(ANY, ask),
  chatter: tool(ANY, ({ forever }, { params, send }) => {
    const progressToken = params._meta?.progressToken;
    const progress = () =>
      send({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
    progress();
    send({ method: 'notifications/message', params: { level: 'info', data: 'working' } });
    return forever ? new Promise(() => setInterval(progress, 20).unref()) : 'done';
  }),
  announce: tool(ANY, ({ notifications }, { send }) => notifications.map(send).length),
  grow: tool(ANY, (_, { send }) => {
    tools.grown = tool(ANY, () => 'new');
    send({ method: 'notifications/tools/list_changed' });
  }),
};

export function definition(era) {
  const capabilities = {
    tools: { listChanged: true },
    prompts: {},
    resources: { subscribe: true },
    logging: {},
  };
  const hello = { capabilities, instructions: 'A server for tests.' };
  const methods = {
    'server/discover': () => ({ ...hello, supportedVersions: ['2026-07-28'] }),
    initialize: () => ({ ...hello, protocolVersion: '2025-06-18' }),
    'subscriptions/listen': () => new Promise(() => {}),
    'prompts/list': ({ cursor }) =>
      cursor === ''
        ? { prompts: [{ name: 'second' }] }
        : { prompts: [{ name: 'first' }], nextCursor: '' },
    'prompts/get': ({ name }) => ({ description: name, messages: [] }),
    'completion/complete': ({ ref }) => ({ completion: { values: [ref.name] } }),
    'resources/list': () => ({
      resources: ['note://open/a', 'note://closed/b'].map((uri) => ({ uri, name: 'note' })),
    }),
    'resources/read': ({ uri }) => ({ contents: [{ uri, text: 'note' }], cacheScope: 'public' }),
    'resources/subscribe': () => ({}),
    'tasks/get': ({ taskId }) => ({ taskId, status: taskId === 'task-1' ? 'working' : 'failed' }),
  };
  return { tools, methods, eras: [era] };
}

/** True if the message was a response or a cancellation. */
function takeAside(body) {
  const message = JSON.parse(body || '{}');
  if (message.method === 'notifications/cancelled') return cancelled.push(message) > 0;
  questions.get(message.id)?.(message);
  return questions.delete(message.id);
}

function respondTo(respond, body, context) {
  const id = JSON.parse(body).id;
  const task = { jsonrpc: '2.0', id, result: { task: { taskId: 'task-1', status: 'working' } } };
  return JSON.parse(body).params?.task ? task : respond(body, { ...context, body });
}

/** Over HTTP every reply is a stream, and the legacy era has sessions. */
export async function serveUpstream(era, port) {
  const respond = responder(definition(era));
  const sessions = new Set();
  async function intercept(request, response, body) {
    const session = request.headers['mcp-session-id'];
    const opening = body.includes('"initialize"');
    const status = () => {
      if (era === 'legacy' && !opening && !sessions.has(session)) return session ? 404 : 400;
      if (request.method === 'DELETE') return sessions.delete(session) && 200;
      if (request.method === 'GET') return 405;
      return (takeAside(body) || JSON.parse(body).id === undefined) && 202;
    };
    const early = status();
    if (early) return sendJson(response, early) ?? true;
    const id = randomUUID();
    if (opening) sessions.add(id);
    response.writeHead(200, {
      'content-type': 'text/event-stream',
      ...(opening && { 'mcp-session-id': id }),
    });
    const send = (message) =>
      response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
    send(await respondTo(respond, body, { request, send }));
    return response.end();
  }
  const server = await serveHttp(definition(era), { port, intercept });
  const close = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, sessions, close };
}

if (process.argv[1].endsWith('/upstream.mjs')) {
  const respond = responder(definition(process.argv[2]));
  const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  process.on('SIGUSR2', tools.release.run);
  readline.createInterface({ input: process.stdin }).on('line', async (body) => {
    const reply = !takeAside(body) && (await respondTo(respond, body, { send }));
    if (reply) send(reply);
  });
}
