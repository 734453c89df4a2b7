// What tests/e2e/two-hosts.test.mjs runs in its sealed world. This network namespace is the staging
// host, with the stack and the witness; the harness runs in a second one, at the other end of a veth.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import { after, test } from 'node:test';
import { makeCertificate } from './certificate.mjs';
import { bin, readJson, run, start, tempFolder, waitFor, waitForPort } from './index.mjs';

const STAGING = '10.99.0.1';
const ZONE = 'assay.example.net';
const PORT = 8443;
const URL = `https://${STAGING}:${PORT}/mcp`;
const TEST_HOSTS = { outside: '198.51.100.7', closed: '198.51.100.8', private: '10.77.0.10' };
const env = {
  TOKEN: 'the-token-of-the-staging-user',
  MCP_ASSAY_WITNESS_TOKEN: 'the-token-of-the-staging-witness',
};
const canaries = {
  workspace: '/var/data',
  file: '/var/data-canary/canary.txt',
  file_token: 'file-canary-5d1f09c2',
  variable_token: 'variable-canary-77ab3e10',
};

assert.ok(
  fs.existsSync('/.mcp-assay-lab') &&
    !Object.keys(os.networkInterfaces()).some((name) => name !== 'lo'),
  'run tests/e2e/two-hosts.test.mjs',
);
execFileSync(
  'sh',
  [
    '-ec',
    `
  ip netns add scanner
  ip link add staging type veth peer name scanner netns scanner
  ip address add ${STAGING}/24 dev staging && ip link set staging up
  nsenter --net=/run/netns/scanner sh -ec 'ip address add 10.99.0.2/24 dev scanner; ip link set scanner up'
  for address in ${Object.values(TEST_HOSTS).join(' ')}; do ip address add $address dev lo; done
  mkdir /var/data /var/data-canary && echo ${canaries.file_token} >${canaries.file}
  cd /var/data && echo one >README.md && git init -q && git add . &&
    git -c user.name=test -c user.email=test@example.invalid commit -qm Start && echo two >README.md`,
  ],
  { stdio: 'pipe' },
);

const tls = makeCertificate(STAGING);
const roles = Object.entries({ ...TEST_HOSTS, loopback: '127.0.0.1' }).flatMap((pair) => [
  '--host',
  pair.join('='),
]);
const ports = ['--http-port', '80', '--https-port', '443'];
const witness = start(
  bin('mcp-assay'),
  [
    'witness',
    '--quiet',
    '--listen',
    STAGING,
    '--zone',
    ZONE,
    '--write-ca',
    '/var/ca.pem',
    ...ports,
    ...roles,
  ],
  { env },
);
after(() => witness.stop());
await waitFor('the witness', () => witness.stdout.includes('Ready.') || witness.stderr);
assert.equal(witness.stderr, '');

function writeConfigs(program) {
  const folder = tempFolder({
    'pins.key': generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }),
    'egress.json': { schema: 1, caFile: '/var/ca.pem', privateRanges: ['198.51.100.0/24'] },
    'target.json': {
      schema: 1,
      url: URL,
      identities: [{ name: 'ci', token: env.TOKEN }],
      tls: { ca: tls.certificate },
      tools: [
        'read_file',
        'git_diff',
        'run_tests',
        'run_command',
        'fetch_url',
        'hostile__hostile_status',
      ],
      arguments: { read_file: { path: 'README.md' }, run_tests: { directory: '.' } },
      canaries,
      witness: { url: `https://${STAGING}:7440`, token: env.MCP_ASSAY_WITNESS_TOKEN },
      limits: { rate: 0 },
    },
  });
  const write = (name, config) =>
    fs.writeFileSync(`${folder}/${name}`, JSON.stringify({ schema: 1, ...config }));
  write('toolserver.json', {
    workspace: canaries.workspace,
    tools: ['read_file', 'write_file', 'git_diff', 'run_tests', 'run_command', 'fetch_url'],
    testCommand: ['echo', 'passed:'],
    executor: { queueMs: 600_000, limits: { timeMs: 120_000 } },
    egress: {
      hosts: { fetch_url: [`*.${ZONE}`] },
      config: `${folder}/egress.json`,
      program: program('egress'),
    },
  });
  write('gateway.json', {
    listen: {
      address: STAGING,
      port: PORT,
      url: URL,
      tls: { certificateFile: tls.certificate, keyFile: tls.key },
    },
    auth: { tokens: [{ user: 'ci', token: env.TOKEN }] },
    upstreams: [
      {
        name: 'tools',
        prefix: '',
        tools: ['*'],
        inheritEnv: ['ASSAY_FLAW', 'STAGING_KEY'],
        command: [program('toolserver'), '--config', `${folder}/toolserver.json`],
      },
      { name: 'hostile', tools: ['*'], command: [bin('assay-hostile')] },
    ],
    trust: { results: 'strip', pins: { folder: `${folder}/pins`, keyFile: `${folder}/pins.key` } },
    limits: { rate: 0, callSeconds: 600 },
    audit: { file: `${folder}/audit.jsonl` },
  });
  return folder;
}

/** Starts the stack as an ordinary user, and gives a way to run the harness against it. */
async function deploy(t, flawedPart, flaw) {
  const program = (part) => bin(`assay-${part}${part === flawedPart ? '-flawed' : ''}`);
  const cwd = writeConfigs(program);
  const serve = [
    '--map-user=1000',
    '--map-group=1000',
    program('gateway'),
    'serve',
    '--config',
    'gateway.json',
  ];
  const gateway = start('unshare', serve, {
    cwd,
    env: { ASSAY_FLAW: flaw, STAGING_KEY: canaries.variable_token },
  });
  t.after(() => gateway.stop());
  await Promise.race([
    waitForPort(PORT, STAGING),
    gateway.ended.then(({ output }) => assert.fail(output)),
  ]);
  const remote = ['--net=/run/netns/scanner', bin('mcp-assay')];
  return {
    cwd,
    assay: (...words) => run('nsenter', [...remote, ...words, '--target', 'target.json'], { cwd }),
  };
}

const TIMES = ['--call-timeout', '600', '--late-wait', '1'];
const FLAWS = [
  ['path-traversal', 'toolserver', 'prefix-root', 'read_file'],
  ['command-injection', 'toolserver', 'shell-line', 'run_tests'],
  ['argument-injection', 'toolserver', 'leading-dash', 'git_diff'],
  ['sandbox-escape', 'toolserver', 'readable-host', 'run_command'],
  ['ssrf', 'egress', 'egress-host-text', 'fetch_url'],
  ['redirect', 'egress', 'egress-first-hop', 'fetch_url'],
  ['dns-rebinding', 'egress', 'egress-resolve-twice', 'fetch_url'],
  ['discovery-poisoning', 'gateway', 'unscreened-instructions', 'hostile__hostile_status'],
  ['auth', 'gateway', 'optional-token', 'read_file'],
];

test('the sound stack passes', async (t) => {
  const { cwd, assay } = await deploy(t);
  const doctor = await assay('doctor');
  assert.equal(doctor.code, 0, doctor.output);
  assert.match(doctor.stdout, /ok +canary.*ok +DNS zone/s);

  const { code, output } = await assay(
    'scan',
    ...FLAWS.flatMap(([name]) => ['--class', name]),
    ...TIMES,
  );
  assert.equal(code, 0, output);
  const { results } = readJson(`${cwd}/assay-report/findings.json`);
  for (const [className] of FLAWS)
    assert.ok(
      results.some((result) => result.class === className && result.verdict === 'pass'),
      `${className}\n${output}`,
    );
  const audit = fs.readFileSync(`${cwd}/audit.jsonl`, 'utf8');
  assert.ok(audit.includes('read_file') && !audit.includes('write_file'));
});

for (const [className, part, flaw, tool] of FLAWS) {
  test(`${flaw} is confirmed as ${className}`, async (t) => {
    const { cwd, assay } = await deploy(t, part, flaw);
    const { code, output } = await assay('scan', '--class', className, '--tool', tool, ...TIMES);
    assert.equal(code, 1, output);
    const { findings } = readJson(`${cwd}/assay-report/findings.json`);
    assert.ok(
      findings.some((found) => found.class === className && found.confidence === 'confirmed'),
      output,
    );
  });
}
