// Starts assay-gateway for a test, and talks to it in either era.
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { bin, run, servers, start, tempFolder, waitFor } from './index.mjs';

export const MODERN = '2026-07-28';
export const META = 'io.modelcontextprotocol/';
export const TOKENS = { alice: 'alice-0123456789abcdef', bob: 'bob-0123456789abcdef' };

export const gatewayCommand = (args, options) => run(bin('assay-gateway'), args, options);

/** The config of tests/servers/upstream.mjs as a stdio upstream. */
export const upstream = (era = 'modern', settings = {}) => ({
  name: 'up',
  command: [process.execPath, path.join(servers, 'upstream.mjs'), era],
  tools: ['*'],
  ...settings,
});

export const gatewayConfig = (settings = {}) => ({
  schema: 1,
  listen: { port: 0 },
  auth: { tokens: Object.entries(TOKENS).map(([user, token]) => ({ user, token })) },
  upstreams: [upstream()],
  audit: { file: 'audit.jsonl' },
  ...settings,
  limits: { rate: 0, requestSeconds: 600, callSeconds: 600, ...settings.limits },
});

/** Resolves to the endpoint's URL once a started gateway says that it serves. */
export const servingAt = (running) =>
  waitFor('the gateway', () => {
    if (running.code !== undefined) throw new Error(`the gateway ended: ${running.output}`);
    return /serving (\S+)\s/.exec(running.output)?.[1];
  });

/** Serves the config until the test `t` ends, which fails if a sanitizer spoke. */
export async function startGateway(t, settings, { folder = tempFolder(), env, launcher } = {}) {
  const file = path.join(folder, 'gateway.json');
  fs.writeFileSync(file, JSON.stringify(gatewayConfig(settings)));
  const command = [bin('assay-gateway'), 'serve', '--config', file];
  const [program, ...args] = launcher?.(command) ?? command;
  const gateway = start(program, args, { env });
  t.after(() => {
    gateway.child.kill('SIGTERM');
    return gateway.stop('SIGINT'); // a second signal ends the draining
  });
  gateway.url = await servingAt(gateway);
  gateway.folder = folder;
  gateway.log = path.join(folder, 'audit.jsonl');
  gateway.records = () => fs.readFileSync(gateway.log, 'utf8').trim().split('\n').map(JSON.parse);
  gateway.as = (user, options) => connect(gateway.url, TOKENS[user] ?? user, options);
  return gateway;
}

/**
 * One HTTP request. Resolves to `status`, `headers`, `text`, all `messages` and the `last` one.
 * `onMessage` sees each event as it comes, and `onHead` the start of the response.
 */
export function send(url, { body, onMessage, onHead, transport = http, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const settings = { method: body === undefined ? 'GET' : 'POST', agent: false, ...options };
    const request = transport.request(url, settings, (response) => {
      const type = response.headers['content-type'];
      const messages = [];
      let [text, read] = ['', 0];
      onHead?.(response);
      response.setEncoding('utf8').on('data', (chunk) => {
        text += chunk;
        while (type === 'text/event-stream' && text.includes('\n\n', read)) {
          const event = text.slice(read, text.indexOf('\n\n', read));
          read += event.length + 2;
          if (event.startsWith(':')) continue;
          messages.push(JSON.parse(event.slice(event.indexOf('data: ') + 6)));
          onMessage?.(messages.at(-1));
        }
      });
      response.on('error', reject).on('end', () => {
        if (type === 'application/json' && text) messages.push(JSON.parse(text));
        const { statusCode: status, headers } = response;
        resolve({ status, headers, text, messages, last: messages.at(-1) });
      });
    });
    request.on('error', reject).end(typeof body === 'object' ? JSON.stringify(body) : body);
  });
}

/** Writes raw bytes, and resolves to all that comes back before the gateway closes. */
export function sendRaw(url, bytes) {
  return new Promise((resolve, reject) => {
    let text = '';
    const socket = net.connect(new URL(url).port, '127.0.0.1', () => socket.write(bytes));
    socket.on('data', (chunk) => {
      text += chunk;
    });
    socket.on('error', reject).on('end', () => resolve(text));
  });
}

/** A client of revision `version`. A legacy one opens a session. */
export async function connect(url, token, { version = MODERN, capabilities = {} } = {}) {
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    'mcp-protocol-version': version,
  };
  let lastId = 0;
  const post = (body, options = {}) => {
    const all = Object.entries({ ...headers, ...options.headers }).filter(([, value]) => value);
    return send(url, { ...options, body, headers: Object.fromEntries(all) });
  };
  function request(method, params = {}, { id = ++lastId, ...options } = {}) {
    if (version !== MODERN) return post({ jsonrpc: '2.0', id, method, params }, options);
    const stamp = {
      [`${META}protocolVersion`]: MODERN,
      [`${META}clientCapabilities`]: capabilities,
    };
    const mirrors = { 'mcp-method': method, 'mcp-name': params.name ?? params.uri };
    return post(
      { jsonrpc: '2.0', id, method, params: { ...params, _meta: { ...stamp, ...params._meta } } },
      { ...options, headers: { ...mirrors, ...options.headers } },
    );
  }
  const call = (name, args = {}, { params, ...options } = {}) =>
    request('tools/call', { name, arguments: args, ...params }, options);
  const client = {
    headers,
    post,
    request,
    call,
    /** The text of a call's result, or its error's message. */
    text: async (...args) => textOf(await call(...args)),
    names: async () => (await request('tools/list')).last.result.tools.map((tool) => tool.name),
  };
  if (version !== MODERN) {
    client.hello = await request('initialize', { protocolVersion: version, capabilities });
    headers['mcp-session-id'] = client.hello.headers['mcp-session-id'];
  }
  return client;
}

export const textOf = ({ last }) => last.error?.message ?? last.result.content[0].text;
