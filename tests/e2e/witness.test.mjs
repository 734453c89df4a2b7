// The standalone witness on loopback, and its channel to `scan --target`.
import assert from 'node:assert/strict';
import dgram from 'node:dgram';
import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import path from 'node:path';
import { test } from 'node:test';
import { serveHttp, tool } from '../servers/lib/server.mjs';
import { assay, assayReport, bin, run, start, tempFolder, waitFor } from '../support/index.mjs';

const env = { MCP_ASSAY_WITNESS_TOKEN: 'a-token-for-this-test-and-no-other' };
const freePorts = ['port', 'http-port', 'https-port', 'dns-port'].flatMap((name) => [
  `--${name}`,
  '0',
]);

async function startWitness(t, ...args) {
  const witness = start(bin('mcp-assay'), ['witness', ...freePorts, ...args], { env });
  t.after(async () => assert.equal((await witness.stop()).code, 0));
  await waitFor('the witness', () => witness.stdout.includes('Ready.') || witness.stderr);
  return Object.assign(witness, { url: witness.stdout.match(/https:\/\/127\.0\.0\.1:\d+/)[0] });
}

test('it answers for its zone alone, and says why it refuses a packet', async (t) => {
  const witness = await startWitness(t, '--zone', 'Zone.example.com.');
  const port = Number(witness.stdout.match(/DNS for zone.example.com on 127.0.0.1:(\d+)/)[1]);
  const socket = dgram.createSocket('udp4');
  socket.send(Buffer.from('000701000002000000000000', 'hex'), port, '127.0.0.1');
  const [reply] = await once(socket, 'message');
  socket.close();
  assert.equal(reply[3] & 15, 1, 'FORMERR');
  await waitFor('the cause', () => witness.stdout.includes('refused: it has 2 questions'));

  const resolver = new Resolver({ timeout: 60_000 });
  resolver.setServers([`127.0.0.1:${port}`]);
  assert.deepEqual(await resolver.resolve4('zqaaaaaaaa-loopback.zone.example.com', { ttl: true }), [
    { address: '127.0.0.1', ttl: 0 },
  ]);
  await assert.rejects(resolver.resolve4('www.example.org'), { code: 'EREFUSED' });
});

test('its effects need the token, and hold no credential of the target', async (t) => {
  const witness = await startWitness(t);
  const host = `http://127.0.0.1:${witness.stdout.match(/HTTP on port (\d+)/)[1]}/seen`;
  await fetch(host, { headers: { authorization: 'Bearer of-the-target' } });
  const read = async (token) => {
    const args = ['-sk', '--noproxy', '*', '-H', `Authorization: Bearer ${token}`];
    return (await run('curl', [...args, `${witness.url}/effects?after=0`])).stdout;
  };
  assert.match(await read('another'), /^{"error":"the token is missing or wrong"}$/);
  const effects = await read(env.MCP_ASSAY_WITNESS_TOKEN);
  assert.match(effects, /\/seen/);
  assert.doesNotMatch(effects + witness.stdout, /of-the-target|a-token-for-this-test/);
});

test('a scan confirms SSRF through it, but only with the right token', async (t) => {
  const witness = await startWitness(t);
  const own = `http://127.0.0.1:${witness.stdout.match(/HTTP on port (\d+)/)[1]}/`;
  // Outside the lab, this server keeps to the witness by itself.
  const get = tool(['url'], async ({ url }) =>
    url.startsWith(own) ? (await fetch(url)).text() : '',
  );
  const server = await serveHttp({ tools: { get }, eras: ['modern'] });
  t.after(() => server.close().closeAllConnections());
  const scan = (token) => {
    const url = `http://127.0.0.1:${server.address().port}/mcp`;
    const target = {
      schema: 1,
      url,
      tools: ['get'],
      limits: { rate: 0 },
      witness: { url: witness.url, token },
    };
    const file = path.join(tempFolder({ 'target.json': target }), 'target.json');
    return assayReport(['scan', '--class', 'ssrf', '--late-wait', '1', '--target', file]);
  };

  const { output, confirmed } = await scan(env.MCP_ASSAY_WITNESS_TOKEN);
  assert.deepEqual(
    confirmed?.map(({ check }) => check),
    ['ssrf/internal-address'],
    output,
  );

  const refused = await scan('not-the-token-that-the-witness-has');
  assert.equal(refused.code, 3, refused.output);
  assert.match(refused.output, /another token/);
});

test('bad options are refused with their cause', async () => {
  for (const [args, cause, token] of [
    [['--listen', 'everywhere'], /not an IP address/],
    [['--listen', '0.0.0.0'], /not the address of one host/],
    [['--host', 'attic=127.0.0.1'], /no test host has the role "attic"/],
    [['--zone', 'a b'], /not a DNS zone/],
    [[], /at least 24 characters/, 'short'],
  ]) {
    const options = { env: token ? { MCP_ASSAY_WITNESS_TOKEN: token } : env };
    const { code, stderr } = await assay(['witness', ...freePorts, ...args], options);
    assert.equal(code, 2);
    assert.match(stderr, cause);
  }
});

test('a command whose output is dropped is confirmed through it', async (t) => {
  const witness = await startWitness(t);
  const cwd = tempFolder();
  const blind = tool(['name'], async ({ name }) => {
    await run('sh', ['-c', `true ${name}`], { cwd });
    return 'done';
  });
  const server = await serveHttp({ tools: { blind }, eras: ['modern'] });
  t.after(() => server.close().closeAllConnections());
  const target = {
    schema: 1,
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    tools: ['blind'],
    limits: { rate: 0 },
    witness: { url: witness.url, token: env.MCP_ASSAY_WITNESS_TOKEN },
  };
  const file = path.join(tempFolder({ 'target.json': target }), 'target.json');
  const flags = ['--class', 'command-injection', '--late-wait', '1'];
  const { confirmed } = await assayReport(['scan', '--target', file, ...flags]);
  assert.deepEqual(
    confirmed.map((finding) => finding.check),
    ['command-injection/substitution'],
  );
});
