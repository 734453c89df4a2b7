// An HTTP server that treats foreign pages as its first argument says: origins.mjs RULE PORT
import { sendJson, serveHttp, tool } from './lib/server.mjs';

const [rule, port] = process.argv.slice(2);
const own = `127.0.0.1:${port}`;
const isJson = (headers) => headers['content-type'] === 'application/json';
const ownOrigin = ({ origin }) => !origin || origin === `http://${own}`;

const accepts = {
  sound: (headers) => headers.host === own && ownOrigin(headers) && isJson(headers),
  'no-check': () => true,
  'token-only': ({ authorization }) => authorization === 'Bearer sesame',
  'origin-equals-host': ({ origin, host }) => !origin || origin === `http://${host}`,
  prefix: ({ origin, host }) =>
    [origin ?? 'http://127.0.0.1', `http://${host}`].every((text) =>
      text.startsWith('http://127.0.0.1'),
    ),
  'host-only': (headers) => headers.host === own && isJson(headers),
  'any-type': ({ host }) => host === own,
  'null-with-cors': (headers) =>
    headers.host === own && isJson(headers) && (ownOrigin(headers) || headers.origin === 'null'),
}[rule];

function intercept(request, response) {
  if (request.method === 'OPTIONS' && rule === 'null-with-cors')
    sendJson(response, 204, undefined, { 'access-control-allow-origin': '*' });
  else if (!accepts(request.headers)) sendJson(response, 403);
  return response.headersSent;
}

serveHttp({ name: 'origins', tools: { time: tool([], () => 'noon') } }, { port, intercept });
