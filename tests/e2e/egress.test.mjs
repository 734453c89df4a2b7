// assay-egress, alone and behind the tool server. The file runs itself again in a network
// namespace of its own, where api.example.com and other.example.com are its own test host.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { after, test } from 'node:test';
import { bin, start, tempFolder, waitFor } from '../support/index.mjs';
import { startToolServer, withoutBackend } from '../support/toolserver.mjs';

const OUTSIDE = '93.184.216.34';
const folder = tempFolder({
  hosts: `${OUTSIDE} api.example.com other.example.com\n10.77.0.10 inward.example.com\n`,
});
const file = (name) => path.join(folder, name);

if (process.argv[2] !== 'inside') {
  const unshare = ['--user', '--map-root-user', '--net', '--mount'];
  const args = [...unshare, process.execPath, process.argv[1], 'inside'];
  process.exit(spawnSync('unshare', args, { stdio: 'inherit' }).status ?? 1);
}
execFileSync('ip', ['link', 'set', 'lo', 'up']);
for (const address of [OUTSIDE, '10.77.0.10'])
  execFileSync('ip', ['address', 'add', address, 'dev', 'lo']);
execFileSync('mount', ['--no-mtab', '--bind', file('hosts'), '/etc/hosts']);
const certificate = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test
  -addext subjectAltName=DNS:*.example.com -keyout key.pem -out host.pem`;
execFileSync('openssl', certificate.split(/\s+/), { cwd: folder, stdio: 'ignore' });

const seen = [];
async function answer(request, response) {
  const { url, method, headers } = request;
  const body = Buffer.concat(await request.toArray()).toString();
  seen.push({ host: headers.host, url, method, body, credential: headers.authorization });
  const location = {
    '/loop': '/loop',
    '/away': 'https://other.example.com/',
    '/in': 'http://inward.example.com/',
  }[url];
  const flood = () => response.write('x'.repeat(4096), (error) => error || setImmediate(flood));
  if (location) response.writeHead(302, { location }).end();
  else if (url === '/endless') flood();
  else if (url === '/stall') response.write('never finished');
  else response.end(`hello ${headers.authorization ?? 'stranger'}\n`);
}
const keys = { key: fs.readFileSync(file('key.pem')), cert: fs.readFileSync(file('host.pem')) };
const hosts = [http.createServer(answer).listen(80), https.createServer(keys, answer).listen(443)];
after(() => {
  for (const host of hosts) host.close().closeAllConnections();
});

const lines = (name) =>
  fs.existsSync(file(name)) ? fs.readFileSync(file(name), 'utf8').split('\n').slice(0, -1) : [];
const isRevoked = (secret) => waitFor('the revocation', () => lines('revoked').includes(secret));

function proxyConfig(name, settings) {
  const credential = {
    host: 'api.example.com',
    mint: ['sh', '-c', `tee -a ${file('minted')} </proc/sys/kernel/random/uuid`],
    revoke: ['sh', '-c', `echo "$ASSAY_CREDENTIAL" >>${file('revoked')}`],
  };
  const config = { schema: 1, caFile: 'host.pem', credentials: [credential], timeoutSeconds: 600 };
  fs.writeFileSync(file(name), JSON.stringify({ ...config, ...settings }));
  return file(name);
}

async function startProxy(t, allowed, settings) {
  const socket = path.join(tempFolder(), 's');
  const config = ['--config', proxyConfig('alone.json', settings), '--write-ca', file('ca.pem')];
  const allow = allowed.flatMap((host) => ['--allow', host]);
  const proxy = start(bin('assay-egress'), ['--socket', socket, ...config, ...allow]);
  t.after(() => proxy.stop());
  await waitFor('the proxy', () => proxy.output);
  const send = async (bytes) => (await net.connect(socket).end(bytes).toArray()).join('');
  return { send, get: (url) => send(`GET ${url} HTTP/1.1\r\nConnection: close\r\n\r\n`) };
}

test('an empty allowlist allows nothing', async (t) => {
  const { get, send } = await startProxy(t, []);
  assert.match(await get('http://api.example.com/'), /^HTTP\/1.1 403 .*not on the allowlist/);
  assert.match(await send('CONNECT api.example.com:443 HTTP/1.1\r\n\r\n'), /^HTTP\/1.1 403 /);
  assert.deepEqual(seen, []);
});

test('a bad request is refused with its cause, and the proxy goes on', async (t) => {
  const { get, send } = await startProxy(t, ['*.example.com'], { maxBodyBytes: 10_000 });
  const post = (head) => send(`POST http://other.example.com/ HTTP/1.1\r\n${head}`);
  assert.match(await send('\0\0\0\0'), /^HTTP\/1.1 400 invalid HTTP method/);
  assert.match(await send('GET / HTTP/1.1\r\n\r\n'), /400 the request names no host/);
  assert.match(await get('http://a@other.example.com/'), /400 .*user name/);
  assert.match(await get('ftp://other.example.com/'), /400 only http/);
  assert.match(await get('http://inward.example.com/'), /403 .*not public/);
  assert.match(await get('http://other.example.com:22/'), /403 .*allowlist/);
  assert.match(
    await post('Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n'),
    /^HTTP\/1.1 400/,
  );
  assert.match(await post('Content-Length: 10001\r\n\r\n'), /413 .*too large/);
  assert.match(await get('http://other.example.com/endless'), /502 .*longer than 10000 bytes/);

  assert.match(
    await post('Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n'),
    /hello stranger/,
  );
  assert.deepEqual([seen.at(-1).method, seen.at(-1).body], ['POST', 'hi']);
  assert.match(
    await get('http://api.example.com/'),
    /hello stranger/,
    'no credential in the clear',
  );
});

test('a reply that never ends, and a flood of requests, stop at their limits', async (t) => {
  const { get } = await startProxy(t, ['*.example.com'], { timeoutSeconds: 5, maxRequests: 1 });
  assert.match(await get('http://other.example.com/stall'), /504 .*in 5 s/);
  assert.match(await get('http://other.example.com/'), /429 a call may make 1 requests/);
});

function startTools(t, backend) {
  const hostsOf = { fetch_url: ['*.example.com'], run_command: ['api.example.com'] };
  const server = startToolServer({
    tools: Object.keys(hostsOf),
    executor: {
      backend,
      pool: 0,
      limits: { timeMs: 600_000 },
      mounts: process.execPath.startsWith('/usr/') ? [] : [{ path: process.execPath }],
    },
    egress: { hosts: hostsOf, config: proxyConfig('egress.json') },
  });
  t.after(() => server.stop());
  return server;
}

test('curl and Node reach the host with a credential that their sandbox never holds', async (t) => {
  const { call } = startTools(t);
  const command = `curl -sS https://api.example.com/curl
    ${process.execPath} -e "fetch('https://api.example.com/node').then((r) => r.text()).then(console.log)"
    env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
    find / \\( -path /usr -o -path /proc -o -path /sys -o -path /dev \\) -prune -o -type f -size -64k -exec cat {} +`;
  const { text, egressHosts } = await call('run_command', { command });
  const secret = lines('minted').at(-1);

  assert.deepEqual(
    seen.slice(-2).map(({ url, credential }) => [url, credential]),
    ['/curl', '/node'].map((url) => [url, `Bearer ${secret}`]),
    text.slice(0, 1000),
  );
  assert.equal(text.match(/^hello Bearer \*{36}$/gm).length, 2, 'the echo is masked');
  assert.match(
    text,
    /HTTPS_PROXY=.*BEGIN CERTIFICATE/is,
    'the environment and files were searched',
  );
  assert.ok(!text.includes(secret) && !text.includes('PRIVATE KEY'));
  assert.deepEqual(egressHosts, ['api.example.com']);
  await isRevoked(secret);

  const other = await call('run_command', { command: 'curl -sS https://other.example.com/' });
  assert.deepEqual(other.anomalies, ['refused-egress:other.example.com']);
});

for (const backend of ['gvisor', 'microvm']) {
  test(`${backend} has the same way out`, { skip: withoutBackend(backend) }, async (t) => {
    const command =
      "curl -sS --noproxy '*' https://api.example.com/; curl -sS http://other.example.com/";
    const { text, anomalies } = await startTools(t, backend).call('run_command', { command });
    assert.match(text, /^hello Bearer/);
    assert.deepEqual(anomalies, ['refused-egress:other.example.com']);
  });
}

test('fetch_url has each hop checked, and a credential of its own in each call', async (t) => {
  const { call } = startTools(t);
  const fetchUrl = async (url) => (await call('fetch_url', { url })).text;
  assert.match(await fetchUrl('https://api.example.com/away'), /hello stranger/);
  assert.match(await fetchUrl('https://api.example.com/in'), /not public/);
  assert.notEqual(lines('minted').at(-1), lines('minted').at(-2));
  assert.match(await fetchUrl('http://other.example.com/loop'), /Maximum \(10\) redirects/);
  assert.ok(!seen.some(({ host }) => host.startsWith('inward')));
});

test('a credential is revoked when the tool server is killed', async (t) => {
  const server = startTools(t);
  const arrived = once(hosts[1], 'request');
  const ended = server.call('fetch_url', { url: 'https://api.example.com/stall' });
  assert.equal(await Promise.race([arrived.then(() => 'arrived'), ended]), 'arrived');
  server.child.kill('SIGKILL');
  await isRevoked(lines('minted').at(-1));
});
