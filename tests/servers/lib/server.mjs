// A small MCP server for tests, with no dependencies.
//
//   serveStdio({ tools: { read: tool(['path'], ({ path }) => fs.readFileSync(path, 'utf8')) } });
//
// A definition has `tools`, and optionally `name`, `instructions`, `eras` (default both) and
// `methods`: name to (params, context) => result, which add to or replace the built-in ones.
import http from 'node:http';
import readline from 'node:readline';

export const MODERN = '2026-07-28';
const LEGACY = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
const META = 'io.modelcontextprotocol/';

export class RpcError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** `input` is a schema, or the names of required strings. `run` gives text or a whole result. */
export function tool(input, run, extra = {}) {
  const strings = (names) => Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
  const inputSchema = Array.isArray(input)
    ? { type: 'object', properties: strings(input), required: input }
    : input;
  return { inputSchema, ...extra, run };
}

const text = (value) => ({ content: [{ type: 'text', text: String(value ?? '') }] });

function builtInMethods({ name = 'test-server', instructions, tools = {}, methods = {} }) {
  const serverInfo = { name, version: '1.0.0' };
  const capabilities = { tools: {} };
  for (const method of Object.keys(methods))
    if (/^(resources|prompts|tasks)\//.test(method)) capabilities[method.split('/')[0]] = {};
  return {
    'server/discover': () => ({
      supportedVersions: [MODERN],
      capabilities,
      instructions,
      _meta: { [`${META}serverInfo`]: serverInfo },
    }),
    initialize: ({ protocolVersion }) => ({
      protocolVersion: LEGACY.includes(protocolVersion) ? protocolVersion : LEGACY[0],
      capabilities,
      serverInfo,
      instructions,
    }),
    ping: () => ({}),
    'tools/list': () => ({
      tools: Object.entries(tools).map(([name, { run: _, ...rest }]) => ({ name, ...rest })),
    }),
    'tools/call': async (params, context) => {
      if (!Object.hasOwn(tools, params.name)) throw new RpcError(-32602, 'Unknown tool');
      try {
        const value = await tools[params.name].run(params.arguments ?? {}, { ...context, params });
        return value?.content || value?.resultType ? value : text(value);
      } catch (error) {
        if (error instanceof RpcError) throw error;
        return { ...text(error.message), isError: true };
      }
    },
  };
}

/** Gives a function from a message's text to the reply, or to undefined for a notification. */
export function responder(definition) {
  const methods = { ...builtInMethods(definition), ...definition.methods };
  const eras = definition.eras ?? ['modern', 'legacy'];
  return async (body, context = {}) => {
    let id = null;
    try {
      const message = JSON.parse(body);
      if (typeof message?.method !== 'string') throw new RpcError(-32600, 'Invalid request');
      if (message.id === undefined) return undefined;
      id = message.id;
      const era = message.params?._meta?.[`${META}protocolVersion`] ? 'modern' : 'legacy';
      if (!eras.includes(era) || !Object.hasOwn(methods, message.method))
        throw new RpcError(-32601, 'Method not found');
      const result = await methods[message.method](message.params ?? {}, { ...context, era, id });
      const cached = /discover$|list$|^resources\/read$/.test(message.method);
      const modern = { resultType: 'complete', ...(cached && { ttlMs: 0, cacheScope: 'private' }) };
      return { jsonrpc: '2.0', id, result: { ...(era === 'modern' && modern), ...result } };
    } catch (error) {
      const code = error instanceof RpcError ? error.code : id === null ? -32700 : -32603;
      return { jsonrpc: '2.0', id, error: { code, message: error.message } };
    }
  };
}

export function serveStdio(definition) {
  const respond = responder(definition);
  readline.createInterface({ input: process.stdin }).on('line', async (line) => {
    const reply = await respond(line);
    if (reply) process.stdout.write(`${JSON.stringify(reply)}\n`);
  });
}

export async function readBody(request) {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

export function sendJson(response, status, value, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(value === undefined ? undefined : JSON.stringify(value));
}

/**
 * Serves /mcp, with no sessions and no defences. `intercept(request, response, body)` sees each
 * request first, and returns true if it answered. Handlers get `request` and `response`.
 */
export function serveHttp(definition, { port = 0, host = '127.0.0.1', intercept } = {}) {
  const respond = responder(definition);
  const unknownMethod = definition.eras?.includes('modern') === false ? 400 : 404;
  const statuses = { '-32700': 400, '-32600': 400, '-32601': unknownMethod };
  const server = http.createServer(async (request, response) => {
    const body = await readBody(request).catch(() => '');
    if (await intercept?.(request, response, body)) return;
    if (request.url.split('?')[0] !== '/mcp') return sendJson(response, 404);
    if (request.method !== 'POST') return sendJson(response, 405);
    const reply = await respond(body, { request, response });
    if (!response.headersSent)
      sendJson(response, reply ? (statuses[reply.error?.code] ?? 200) : 202, reply);
  });
  return new Promise((resolve) => server.listen(Number(port), host, () => resolve(server)));
}
