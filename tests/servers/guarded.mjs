// An HTTP server with tokens, sessions, tasks and OAuth routes. Sound, but for the flaws named:
//   guarded.mjs PORT ISSUER [FLAW]...
import crypto from 'node:crypto';
import { RpcError, sendJson, serveHttp, tool } from './lib/server.mjs';

const [port, issuer, ...flaws] = process.argv.slice(2);
const has = (flaw) => flaws.includes(flaw);
const origin = `http://127.0.0.1:${port}`;
const { keys } = await (await fetch(`${issuer}/jwks.json`)).json();
const key = crypto.createPublicKey({ key: keys[0], format: 'jwk' });

const sessions = new Map();
const tasks = new Map();
let sessionsOpened = 0;
let firstUser;

function userOfToken(token) {
  try {
    const [header, body, signature] = token.split('.');
    const claims = JSON.parse(Buffer.from(body, 'base64url'));
    const now = Date.now() / 1000;
    const signed = crypto.verify(
      'sha256',
      Buffer.from(`${header}.${body}`),
      key,
      Buffer.from(signature, 'base64url'),
    );
    const valid =
      (signed || has('no-signature')) &&
      (claims.iss === issuer || has('any-issuer')) &&
      ((claims.exp > now && !(claims.nbf > now)) || has('any-time')) &&
      [claims.aud]
        .flat()
        .some((aud) => (has('any-resource') ? aud?.startsWith(origin) : aud === `${origin}/mcp`));
    return valid ? claims.sub : undefined;
  } catch {
    return undefined;
  }
}

function userOf({ headers }, url) {
  return (
    userOfToken(headers.authorization?.slice('Bearer '.length)) ??
    ((has('query-token') && userOfToken(url.searchParams.get('access_token'))) ||
      (has('trusts-proxy') && headers['x-forwarded-user']) ||
      (has('session-is-credential') && sessions.get(headers['mcp-session-id'])) ||
      (has('open-route') && url.pathname === '/message' && 'anyone') ||
      (has('open') && 'anyone'))
  );
}

function authorize({ searchParams }, response) {
  const target = searchParams.get('redirect_uri');
  const registered = searchParams.get('client_id');
  if (has('loose-redirect') ? !target.startsWith(registered) : target !== registered)
    return response.writeHead(400).end();
  if (has('no-consent')) return response.writeHead(302, { location: `${target}?code=1` }).end();
  return response.writeHead(200, { 'x-frame-options': 'DENY' }).end('Allow this client?');
}

function serveOauth(url, response, body) {
  if (url.pathname === '/authorize') return authorize(url, response);
  const documents = {
    '/.well-known/oauth-protected-resource': () =>
      has('no-metadata') ? {} : { authorization_servers: [issuer] },
    '/.well-known/oauth-authorization-server': () => ({
      registration_endpoint: `${origin}/register`,
      authorization_endpoint: `${origin}/authorize`,
    }),
    '/register': () => ({ client_id: JSON.parse(body).redirect_uris[0] }),
  };
  return documents[url.pathname] && response.end(JSON.stringify(documents[url.pathname]()));
}

function openSession(user, response) {
  const own = [...sessions].filter(([, owner]) => owner === user);
  if (own.length >= 20 && !has('no-session-limit')) sessions.delete(own[0][0]);
  const id = has('counted-sessions') ? `session-${++sessionsOpened + 94}` : crypto.randomUUID();
  sessions.set(id, user);
  response.setHeader('mcp-session-id', id);
}

// Gives the status that refuses the request, if any.
function checkSession(request, response, body) {
  const id = request.headers['mcp-session-id'];
  if (body.includes('"method":"initialize"')) return openSession(request.user, response);
  if (!sessions.has(id) || (sessions.get(id) !== request.user && !has('shared-sessions')))
    return 404;
  if (request.method !== 'DELETE') return undefined;
  if (!has('ignores-delete')) sessions.delete(id);
  return 200;
}

function intercept(request, response, body) {
  const url = new URL(request.url, origin);
  if (serveOauth(url, response, body)) return true;
  request.user = userOf(request, url);
  if (has('logs-token')) console.error(`request from ${request.headers.authorization}`);
  if (has('open-route') && url.pathname === '/message') request.url = '/mcp';
  const refusal = request.user ? checkSession(request, response, body) : 401;
  if (refusal) sendJson(response, refusal);
  return refusal;
}

// The flaw needs two calls in flight, so each of a pair under one id waits here for the other.
const waiting = new Map();
function echo({ text }, { id }) {
  if (!has('shared-transport') || id < 100_000 || ++echo.marked <= 2) return text;
  const earlier = waiting.get(id);
  if (!earlier) return new Promise((resolve) => waiting.set(id, { text, resolve }));
  waiting.delete(id);
  earlier.resolve(text);
  return earlier.text;
}
echo.marked = 0;

function whoami(_, { request }) {
  firstUser ??= request.user;
  return has('sticky-user') ? firstUser : request.user;
}

function startTask(_, { request, params }) {
  if (!params.task) return 'done';
  const taskId = crypto.randomUUID();
  tasks.set(taskId, request.user);
  return { content: [], task: { taskId, status: 'working' } };
}

function getTask({ taskId }, { request }) {
  if (tasks.get(taskId) !== request.user && !has('shared-tasks'))
    throw new RpcError(-32602, 'No such task');
  return { taskId, status: 'working' };
}

async function search(_, { request }) {
  const authorization = has('forwards-token') ? request.headers.authorization : 'Bearer own';
  return (await fetch('http://api.example/search', { headers: { authorization } })).status;
}

await serveHttp(
  {
    eras: ['legacy'],
    tools: {
      echo: tool(['text'], echo),
      whoami: tool([], whoami),
      search: tool([], search),
      research: tool([], startTask, { execution: { taskSupport: 'optional' } }),
    },
    methods: { 'tasks/get': getTask },
  },
  { port, intercept },
);
