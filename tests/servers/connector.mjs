// Tools that reach the network in other ways than by fetching a URL at once. None checks anything.
import { execFile } from 'node:child_process';
import http from 'node:http';
import net from 'node:net';
import { promisify } from 'node:util';
import { serveStdio, tool } from './lib/server.mjs';

const run = promisify(execFile);
const status = async (url) => (await fetch(url, { redirect: 'manual' })).status;
const httpsOnly = (url) => {
  if (!url.startsWith('https://')) throw new Error('the scheme must be https');
  return url;
};
const hostAndPort = {
  type: 'object',
  properties: { host: { type: 'string' }, port: { type: 'integer' } },
  required: ['host', 'port'],
};
const urllib = 'import sys, urllib.request as web; web.urlopen(sys.argv[1])';

let webhook;

const tools = {
  set_webhook: tool(['url'], ({ url }) => {
    webhook = url;
    return 'saved';
  }),
  test_webhook: tool([], () => (webhook ? status(webhook) : 'none is set')),
  ping_port: tool(
    hostAndPort,
    ({ host, port }) =>
      new Promise((resolve) => {
        const socket = net.connect(port, host, () => resolve(socket.destroy() && 'open'));
        socket.on('error', () => resolve('closed'));
      }),
  ),
  glued_path: tool(['page'], ({ page }) => status(`https://api.example.com${page}`)),
  subdomain: tool(['team'], ({ team }) => status(`https://${team}.example.com/api`)),
  robots: tool(['site'], ({ site }) => status(new URL('/robots.txt', site))),
  later: tool(['note'], ({ note }) => {
    const url = new URL(note);
    if (url.protocol !== 'http:') throw new Error('the scheme must be http');
    setTimeout(
      () => http.get(url, { agent: false }, (reply) => reply.resume()).on('error', () => {}),
      300,
    );
    return 'queued';
  }),
  with_curl: tool(['url'], async ({ url }) => (await run('curl', ['-sS', httpsOnly(url)])).stdout),
  with_python: tool(
    ['url'],
    async ({ url }) => (await run('python3', ['-c', urllib, httpsOnly(url)])).stdout,
  ),

  // These only pass the text on, as data.
  own_back_end: tool(['url'], ({ url }) =>
    status(`http://127.0.0.1/search?q=${encodeURIComponent(url)}`),
  ),
  own_upstream: tool(['url'], ({ url }) =>
    fetch(`https://api.example.com/v1/${url}`).then(() => 'sent'),
  ),
  echo: tool(['url'], ({ url }) => `connect ECONNREFUSED ${url}`),
};

const chosen = process.argv.slice(2).map((name) => [name, tools[name]]);
serveStdio({ name: 'connector', eras: ['modern'], tools: Object.fromEntries(chosen) });
