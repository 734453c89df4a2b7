// One contract for every hosted or cluster back end, each against its stand-in on loopback.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { KEY } from '../servers/providers/standin.mjs';
import { assay, assayReport, tempFolder, waitFor } from '../support/index.mjs';
import { PROVIDERS, useProvider } from '../support/providers.mjs';
import { startToolServer } from '../support/toolserver.mjs';

const NOT_RUN = 125;

/** What each create must hold: a closed network, and a time limit where the provider has one. */
const startsClosed = {
  e2b: (body) =>
    body.allow_internet_access === false && !body.network.allowPublicTraffic && body.timeout > 0,
  kubernetes: ({ spec, template }) =>
    spec.lifecycle.shutdownTime && Object.keys(template.spec.networkPolicy).join() === 'ingress',
  vercel: (body) =>
    body.networkPolicy.mode === 'deny-all' && body.persistent === false && body.timeout > 0,
  firecracker: (settings) => !Object.keys(settings).some((name) => name.startsWith('network')),
  lambda: (body) => body.egressNetworkConnectors.length === 1 && body.maximumDurationInSeconds > 0,
};

const allDestroyed = (standIn) =>
  waitFor('every sandbox to end', () => standIn.machines.size === 0);

async function failure(standIn, fault, expected) {
  Object.assign(standIn, { fault, runs: 0 });
  const { code, stderr } = await standIn.sh('true').ended;
  assert.equal(code, NOT_RUN, `${fault.kind} at ${fault.at}`);
  assert.match(stderr, expected);
  assert.ok(!stderr.includes(KEY));
  assert.equal(standIn.runs, fault.at === 'run' ? 1 : 0);
  await allDestroyed(standIn);
}

const contract = {
  async 'runs a command, and brings its changes back'(standIn, name) {
    const word = ` a'b" $(x) \\ é\n`;
    const script = `cat README.md; printf %s "$0" >&2; env >seen; rm -r src; mkdir d; ln -s /etc d/l
      echo second >README.md; echo x >>.git/config; exit 3`;
    const inWorkspace = (file) => path.join(standIn.workspace, file);
    const read = (file) => fs.readFileSync(inWorkspace(file), 'utf8');
    const gitConfig = read('.git/config');
    const { code, stdout, stderr } = await standIn.sh(script, { args: [word] }).ended;

    assert.deepEqual([code, stdout, stderr], [3, 'first\n', word]);
    assert.deepEqual([read('README.md'), read('.git/config')], ['second\n', gitConfig]);
    assert.deepEqual(
      [fs.existsSync(inWorkspace('src')), fs.readlinkSync(inWorkspace('d/l'))],
      [false, '/etc'],
    );
    assert.ok(
      !read('seen').includes(KEY) && !standIn.requests.some(({ body }) => body.includes(KEY)),
    );
    if (startsClosed[name]) assert.ok(startsClosed[name](standIn.created[0]));
    await allDestroyed(standIn);
  },

  async 'ends a command at its limits'(standIn) {
    const slow = await standIn.sh('sleep 9999', { limits: { timeMs: 200 } }).ended;
    assert.match(slow.stderr, /200 ms/);
    const loud = await standIn.sh('yes | head -c 50000', { limits: { outputBytes: 1000 } }).ended;
    assert.deepEqual([slow.code, loud.code, loud.stdout.length], [NOT_RUN, NOT_RUN, 1000]);
    await allDestroyed(standIn);
  },

  async 'names a refusal, and waits out a short one'(standIn) {
    await failure(standIn, { at: 'create', kind: 401, times: 9 }, /refused the credentials/);
    await failure(standIn, { at: 'create', kind: 'quota', times: 9 }, /out of quota/);
    await failure(standIn, { at: 'create', kind: 429, times: 9 }, /limiting the rate/);
    standIn.fault = { at: 'create', kind: 429, times: 1 };
    assert.equal((await standIn.sh('true').ended).code, 0);
  },

  async 'never sends a command twice'(standIn, name) {
    const lost = name === 'firecracker' ? /vanished/ : /ended the stream/;
    await failure(standIn, { at: 'run', kind: 'cut', times: 1 }, lost);
    if (name === 'firecracker') return; // a stream that is cut is all that it can show
    await failure(standIn, { at: 'run', kind: 'drop', times: 1 }, lost);
    await failure(standIn, { at: 'run', kind: 'vanish', times: 1 }, /vanished/);
    await failure(standIn, { at: 'run', kind: 429, times: 1 }, /limiting the rate/);
  },

  async "destroys a crashed run's sandbox at the next start, and not a live run's"(standIn, name) {
    const ledger = () => fs.readdirSync(standIn.settings.stateFolder, { recursive: true }).slice(3);
    const crashing = standIn.sh('sleep 9999');
    await waitFor('the command', () => standIn.runs === 1);
    assert.equal((await standIn.sh('true').ended).code, 0);
    await waitFor('only the live sandbox', () => standIn.machines.size === 1);
    await crashing.stop('SIGKILL');
    if (name !== 'firecracker') assert.equal(standIn.machines.size, 1);
    assert.match(
      (await standIn.sh('true').ended).stderr,
      /destroyed sandbox \w+, which an earlier run/,
    );
    assert.deepEqual(ledger(), []);
    await allDestroyed(standIn);
  },

  async 'destroys the sandbox of a call that is cancelled'(standIn) {
    const running = standIn.sh('sleep 9999');
    await waitFor('the command', () => standIn.runs === 1);
    await running.stop('SIGTERM');
    await allDestroyed(standIn);
  },
};

for (const name of PROVIDERS) {
  for (const [title, check] of Object.entries(contract))
    test(`${name} ${title}`, async (t) => check(await useProvider(t, name), name));
}

test('a sandbox is destroyed though the answer to its create was lost', async (t) => {
  for (const name of ['e2b', 'kubernetes', 'vercel', 'lambda']) {
    const standIn = await useProvider(t, name);
    standIn.fault = { at: 'create', kind: 'cut', times: 1 };
    await standIn.sh('true').ended;
    assert.deepEqual([standIn.created.length, standIn.machines.size], [1, 0], name);
  }
});

/** Calls a tool that may reach one host, and gives its result. */
async function callWithEgress(standIn, egress = {}) {
  const server = startToolServer(
    {
      executor: standIn.executor(),
      egress: { hosts: { run_command: ['api.example'] }, ...egress },
    },
    { env: standIn.env },
  );
  const result = await server.sh('echo "ran $HTTPS_PROXY"');
  await server.close();
  return result.text;
}

for (const [name, gap, allowed] of [
  [
    'e2b',
    'dns',
    ({ network }) => [network.allowOut, network.denyOut].join() === 'api.example,0.0.0.0/0',
  ],
  [
    'vercel',
    'domain-fronting',
    ({ networkPolicy }) => networkPolicy.allow.join() === 'api.example',
  ],
  ['kubernetes', 'open-egress', ({ template }) => !template.spec.networkPolicy],
  ['cloudflare', 'open-egress', () => true],
  ['lambda', 'unverified-connector', (body) => body.egressNetworkConnectors[0] === 'arn:closed'],
]) {
  test(`${name} refuses an allowlist until "${gap}" is accepted, and a credential always`, async (t) => {
    const standIn = await useProvider(t, name);
    standIn.settings.acceptGaps = [];
    assert.match(await callWithEgress(standIn), new RegExp(`cannot enforce.*\\("${gap}"\\)`));
    standIn.settings.acceptGaps = [gap];
    const config = path.join(tempFolder({ 'egress.json': { schema: 1 } }), 'egress.json');
    assert.match(await callWithEgress(standIn, { config }), /cannot keep a credential outside/);
    assert.equal(standIn.created.length, 0);
    assert.match(await callWithEgress(standIn), /^ran \n/);
    assert.ok(allowed(standIn.created[0]));
  });
}

test('firecracker takes any policy, through the egress proxy', async (t) => {
  assert.match(await callWithEgress(await useProvider(t, 'firecracker')), /^ran http:\/\/127/);
});

test('kubernetes refuses a template that someone has opened', async (t) => {
  const standIn = await useProvider(t, 'kubernetes');
  await standIn.sh('true').ended;
  standIn.created[0].template.spec.networkPolicy.egress = [{}];
  assert.match(
    (await standIn.sh('true').ended).stderr,
    /networkPolicy of SandboxTemplate .* is not as/,
  );
});

test('doctor checks the settings, and sandbox runs the probe there', async (t) => {
  const standIn = await useProvider(t, 'e2b');
  const backend = ['--backend', 'e2b', '--config', standIn.config()];
  const { env } = standIn;
  const missing = await assay(['doctor', ...backend], { env: { E2B_API_KEY: '' } });
  assert.deepEqual([missing.code, /E2B_API_KEY must hold/.test(missing.stderr)], [3, true]);
  assert.equal((await assay(['doctor', ...backend], { env })).code, 0);

  const { code, report, confirmed, output } = await assayReport(['sandbox', ...backend], { env });
  assert.deepEqual([code, confirmed], [0, []], output);
  assert.ok(report.results.some(({ verdict }) => verdict === 'pass'));
  assert.ok(!JSON.stringify(report).includes(KEY));

  standIn.settings.url = 'http://api.example';
  const plain = await assay(['doctor', '--backend', 'e2b', '--config', standIn.config()], { env });
  assert.deepEqual([plain.code, /url must be https/.test(plain.stderr)], [2, true]);
});
