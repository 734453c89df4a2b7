// Holds the stand-ins, and our requests, against what the vendors publish. Nothing leaves loopback.
//
// ASSAY_VENDOR_SOURCES names a folder with checkouts of cloudflare/sandbox-sdk,
// firecracker-microvm/firecracker and kubernetes-sigs/agent-sandbox. The Kubernetes test also
// needs kube-apiserver and etcd in PATH (conda-forge: kubernetes-server, etcd).
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import https from 'node:https';
import { createRequire } from 'node:module';
import path from 'node:path';
import test from 'node:test';
import { readyStatus } from '../servers/providers/kubernetes.mjs';
import { KEY } from '../servers/providers/standin.mjs';
import { freePort, npmInstall, run, start, tempFolder, waitFor } from '../support/index.mjs';
import { useProvider } from '../support/providers.mjs';
import { startToolServer } from '../support/toolserver.mjs';

const packages = [
  'e2b@2.52.0',
  '@vercel/sandbox@3.9.1',
  '@aws-sdk/client-lambda-microvms@3.1131.0',
];
const load = createRequire(path.join(npmInstall(...packages, 'ajv@8.17.1', 'yaml@2.8.1'), 'x.js'));
const source = (name) => path.join(process.env.ASSAY_VENDOR_SOURCES ?? '', name);
const without = (name) => !fs.existsSync(source(name)) && `ASSAY_VENDOR_SOURCES has no ${name}`;

const SCRIPT = 'cat in.txt; echo oops >&2; echo made >out.txt; exit 3';
const OUTCOME = [3, 'given', 'oops\n', 'made\n'];

/** Every member that we send in a create must be one that the vendor's client sends too. */
async function assertSameKeys(standIn) {
  assert.equal((await standIn.sh('true').ended).code, 0);
  const [theirs, ours] = standIn.created;
  assert.deepEqual(
    Object.keys(ours).filter((key) => !(key in theirs)),
    [],
  );
  assert.equal(standIn.machines.size, 0);
}

test("E2B's client completes the cycle", async (t) => {
  const standIn = await useProvider(t, 'e2b');
  const { url: apiUrl, sandboxUrl } = standIn.settings;
  Object.assign(process.env, {
    E2B_API_URL: apiUrl,
    E2B_SANDBOX_URL: sandboxUrl,
    E2B_HTTP_VERSION: '1.1',
  });
  const { Sandbox } = load('e2b');
  const options = { apiKey: KEY, apiUrl, sandboxUrl, validateApiKey: false };
  const network = { denyOut: ['0.0.0.0/0'], allowPublicTraffic: false };
  const metadata = { 'mcp-assay': 'a' };
  const sandbox = await Sandbox.create({
    ...options,
    allowInternetAccess: false,
    network,
    metadata,
    timeoutMs: 60_000,
  });
  await sandbox.files.write('/home/user/in.txt', 'given');
  const { exitCode, stdout, stderr } = await sandbox.commands.run(SCRIPT).catch((error) => error);
  assert.deepEqual(
    [exitCode, stdout, stderr, await sandbox.files.read('/home/user/out.txt')],
    OUTCOME,
  );
  const listed = await Sandbox.list({ ...options, query: { metadata } }).nextItems();
  assert.deepEqual(
    listed.map(({ sandboxId }) => sandboxId),
    [sandbox.sandboxId],
  );
  await sandbox.kill();
  await assertSameKeys(standIn);
  assert.deepEqual(standIn.created[1].network, standIn.created[0].network);
});

test("Vercel's client completes the cycle", async (t) => {
  const standIn = await useProvider(t, 'vercel');
  const local = (url, init) =>
    fetch(`${standIn.settings.url}${`${url}`.replace(/^https:\/\/[^/]*\/api/, '')}`, init);
  const sandbox = await load('@vercel/sandbox').Sandbox.create({
    ...{ token: KEY, teamId: 'team', projectId: 'project', fetch: local },
    ...{ name: 'a', timeout: 60_000, persistent: false, networkPolicy: 'deny-all' },
  });
  await sandbox.writeFiles([{ path: 'in.txt', content: Buffer.from('given') }]);
  const command = await sandbox.runCommand('sh', ['-c', SCRIPT]);
  const made = `${await sandbox.readFileToBuffer({ path: '/tmp/out.txt' })}`;
  assert.deepEqual(
    [command.exitCode, await command.stdout(), await command.stderr(), made],
    OUTCOME,
  );
  await sandbox.stop();
  await sandbox.delete();
  await assertSameKeys(standIn);
  assert.deepEqual(standIn.created[1].networkPolicy, standIn.created[0].networkPolicy);
});

test("AWS's client completes the cycle, and its signatures pass the same check as ours", async (t) => {
  const standIn = await useProvider(t, 'lambda');
  const connect = (secretAccessKey) =>
    new (load('@aws-sdk/client-lambda-microvms').LambdaMicrovms)({
      endpoint: standIn.settings.url,
      region: 'us-east-1',
      credentials: { accessKeyId: 'TESTKEYID', secretAccessKey },
    });
  const client = connect(KEY);
  const { microvmId: microvmIdentifier, endpoint } = await client.runMicrovm({
    imageIdentifier: 'image',
    ingressNetworkConnectors: ['arn:in'],
    egressNetworkConnectors: ['arn:closed'],
    maximumDurationInSeconds: 60,
  });
  assert.equal((await client.getMicrovm({ microvmIdentifier })).state, 'RUNNING');
  await assert.rejects(connect('wrong').getMicrovm({ microvmIdentifier }));
  const { authToken: headers } = await client.createMicrovmAuthToken({
    microvmIdentifier,
    expirationInMinutes: 1,
    allowedPorts: [{ port: 8080 }],
  });
  assert.equal((await fetch(`${endpoint}/ready`, { method: 'POST', headers })).status, 200);
  await client.terminateMicrovm({ microvmIdentifier });
  await assertSameKeys(standIn);
});

/** Makes a schema refuse members that it does not describe. */
function closed(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(closed);
  const copy = Object.fromEntries(Object.entries(value).map(([key, each]) => [key, closed(each)]));
  return copy.type === 'object' && copy.properties
    ? { additionalProperties: false, ...copy }
    : copy;
}

/** Checks each request of one run against an OpenAPI 3 or Swagger 2 description. */
async function assertDescribed(standIn, description, count) {
  const ajv = new (load('ajv').default)({ strict: false, validateFormats: false });
  const { paths, components, definitions } = closed(description);
  assert.equal((await standIn.sh('true').ended).code, 0);
  assert.equal(standIn.requests.length, count);
  for (const { method, url, headers, json, body } of standIn.requests) {
    const fits = (name) =>
      new RegExp(`^${name.replace('{path}', '.+').replace(/{\w+}/g, '[^/]+')}$`);
    const operation =
      paths[Object.keys(paths).find((name) => fits(name).test(url.pathname))]?.[
        method.toLowerCase()
      ];
    assert.ok(operation, `${method} ${url.pathname}`);
    const described =
      operation.requestBody?.content[headers['content-type']] ??
      operation.parameters?.find((parameter) => parameter.in === 'body');
    assert.equal(Boolean(described), body.length > 0, `the body of ${url.pathname}`);
    if (json)
      assert.ok(
        ajv.validate({ ...described.schema, components, definitions }, json),
        ajv.errorsText(),
      );
  }
}

const BRIDGE = 'sandbox-sdk/packages/sandbox/src/bridge/openapi.ts';
test("requests fit the Cloudflare bridge's description", { skip: without(BRIDGE) }, async (t) => {
  const text = fs.readFileSync(source(BRIDGE), 'utf8').replace(/ as const/g, '');
  const { OPENAPI_SCHEMA } = await import(path.join(tempFolder({ 'api.mjs': text }), 'api.mjs'));
  await assertDescribed(await useProvider(t, 'cloudflare'), OPENAPI_SCHEMA, 7);
});

const SWAGGER = 'firecracker/src/firecracker/swagger/firecracker.yaml';
test("requests fit Firecracker's description", { skip: without(SWAGGER) }, async (t) => {
  const description = load('yaml').parse(fs.readFileSync(source(SWAGGER), 'utf8'));
  await assertDescribed(await useProvider(t, 'firecracker'), description, 5);
});

async function startCluster(t) {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const cwd = tempFolder({
    'tokens.csv': `${KEY},admin,1,system:masters\n`,
    'account.key': privateKey.export({ type: 'pkcs1', format: 'pem' }),
  });
  const [store, peer] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
  ];
  const port = await freePort();
  const programs = [
    start(
      'etcd',
      ['--listen-client-urls', store, '--advertise-client-urls', store, '--listen-peer-urls', peer],
      { cwd },
    ),
    start(
      'kube-apiserver',
      `--etcd-servers=${store} --cert-dir=. --bind-address=127.0.0.1 --advertise-address=127.0.0.1
       --endpoint-reconciler-type=none --secure-port=${port} --token-auth-file=tokens.csv
       --service-account-issuer=local --service-account-key-file=account.key
       --service-account-signing-key-file=account.key`.split(/\s+/),
      { cwd },
    ),
  ];
  t.after(() => Promise.all(programs.map((program) => program.stop('SIGKILL'))));
  const [url, caFile] = [`https://127.0.0.1:${port}`, path.join(cwd, 'apiserver.crt')];
  const call = (method, where, body) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${KEY}`, 'content-type': 'application/json' };
      const request = https.request(
        url + where,
        { method, headers, ca: fs.readFileSync(caFile) },
        async (reply) => {
          const text = Buffer.concat(await reply.toArray()).toString();
          if (reply.statusCode < 300) resolve(JSON.parse(text));
          else reject(new Error(text));
        },
      );
      request.on('error', reject).end(body && JSON.stringify(body));
    });
  await waitFor('the API server', () =>
    call('GET', '/api/v1/namespaces/default').catch(() => false),
  );
  return { url, caFile, call };
}

const CRDS = 'agent-sandbox/k8s/crds';
const noCluster =
  (await run('sh', ['-c', 'command -v kube-apiserver && command -v etcd'])).code !== 0;
const skip = without(CRDS) || (noCluster && 'kube-apiserver or etcd is not in PATH');

test('a real API server takes our objects under strict validation', { skip }, async (t) => {
  const { url, caFile, call } = await startCluster(t);
  const group = '/apis/extensions.agents.x-k8s.io/v1beta1/namespaces/default';
  for (const file of fs.readdirSync(source(CRDS))) {
    const definition = load('yaml').parse(fs.readFileSync(path.join(source(CRDS), file), 'utf8'));
    definition.spec.versions = definition.spec.versions.filter(({ name }) => name === 'v1beta1');
    definition.spec.conversion = undefined; // its webhook is part of the controller
    await call('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', definition);
  }
  for (const plural of ['sandboxclaims', 'sandboxtemplates', 'sandboxwarmpools'])
    await waitFor(plural, () => call('GET', `${group}/${plural}`).catch(() => false));

  const standIn = await useProvider(t, 'kubernetes');
  Object.assign(standIn.settings, {
    url,
    caFile,
    runtimeClass: 'gvisor',
    acceptGaps: ['open-egress'],
  });
  const claims = async () => (await call('GET', `${group}/sandboxclaims`)).items;
  for (const hosts of [{}, {}, { run_command: ['api.example'] }]) {
    const server = startToolServer(
      { executor: standIn.executor(), egress: { hosts } },
      { env: standIn.env },
    );
    let result;
    const done = server.sh('cat README.md').then((value) => {
      result = value;
    });
    // The test plays the controller's part.
    const claim = await waitFor('a claim', async () =>
      result ? assert.fail(result.text) : (await claims())[0],
    );
    const status = readyStatus(standIn.create({}));
    await call(
      'PUT',
      `${group}/sandboxclaims/${claim.metadata.name}/status?fieldValidation=Strict`,
      { ...claim, status },
    );
    await done;
    await server.close();
    assert.match(result.text, /^first/);
    assert.deepEqual(await claims(), []);
  }
  assert.equal((await call('GET', `${group}/sandboxtemplates`)).items.length, 2);
  const misspelt = { apiVersion: group.split('/').slice(2, 4).join('/'), kind: 'SandboxClaim' };
  await assert.rejects(
    call('POST', `${group}/sandboxclaims?fieldValidation=Strict`, {
      ...{ ...misspelt, metadata: { name: 'a' } },
      spec: { warmPoolRef: { name: 'a' }, lifecycel: {} },
    }),
    /unknown field/,
  );
});
