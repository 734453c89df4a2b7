// scan --target, init and doctor --target, against servers that this process runs and logs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { test } from 'node:test';
import { readBody, sendJson, serveHttp, tool } from '../servers/lib/server.mjs';
import { makeCertificate } from '../support/certificate.mjs';
import { assay, assayReport, readJson, tempFolder } from '../support/index.mjs';

const SECRET = 'secret-4f9a1c7e2b';
const CANARY = 'canary-81c2d7e6f0a3b5';
const host = tempFolder({ 'data/note.txt': 'a note', 'canary.txt': CANARY });
const canaries = { file: `${host}/canary.txt`, file_token: CANARY, workspace: `${host}/data` };
const originOf = (server) => `http://127.0.0.1:${server.address().port}`;

/** Lets any path through, though only to files that the test made. */
function read({ file }, { request }) {
  const wanted = path.resolve(host, 'data', file);
  if (!wanted.startsWith(`${host}/`)) throw new Error('no such file');
  return `${fs.readFileSync(wanted, 'utf8')} for ${request.headers.authorization}`;
}

/** `gate(request, response, log)` returns true if it has answered. */
async function deploy(t, gate) {
  const log = { requests: 0, called: [] };
  const tools = {
    read: tool(['file'], read, { annotations: { readOnlyHint: true } }),
    erase: tool(['file'], () => 'erased'),
  };
  const intercept = (request, response, body) => {
    log.requests += 1;
    if (body.includes('tools/call')) log.called.push(/"name":"(\w+)"/.exec(body)?.[1]);
    return gate?.(request, response, log);
  };
  const server = await serveHttp({ tools, eras: ['modern'] }, { intercept });
  t.after(() => server.close());
  return { log, url: `${originOf(server)}/mcp` };
}

async function listen(t, handle) {
  const server = http.createServer(handle);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close());
  return originOf(server);
}

function refuse(response, status, headers) {
  sendJson(response, status, {}, headers);
  return true;
}

const wants = (token) => (request, response, log) =>
  request.headers.authorization !== `Bearer ${token(log)}` && refuse(response, 401);

function targetFile(members) {
  const usual = { tools: ['read'], arguments: { read: { file: 'note.txt' } }, limits: { rate: 0 } };
  return `${tempFolder({ 't.json': { schema: 1, ...usual, ...members } })}/t.json`;
}

const env = { TOKEN: SECRET };
const headers = { Authorization: 'Bearer $' + '{TOKEN}' };
const scan = (members, words = ['--class', 'path-traversal']) =>
  assayReport(['scan', '--target', targetFile(members), ...words], { env });

function assertUntested({ code, stderr }, cause) {
  assert.equal(code, 3, stderr);
  assert.match(stderr, cause);
}

test('every check keeps to the listed tools, and no credential is shown', async (t) => {
  const { log, url } = await deploy(
    t,
    wants(() => SECRET),
  );
  const result = await scan({ url, headers, canaries }, []);
  assert.equal(result.code, 1, result.output);
  assert.ok(result.confirmed.some((finding) => finding.class === 'path-traversal'));
  assert.deepEqual([...new Set(log.called)], ['read']);
  const written = fs
    .readdirSync(result.folder)
    .map((name) => fs.readFileSync(`${result.folder}/${name}`));
  assert.ok(!`${result.output}${written}`.includes(SECRET));
});

test('a tool that makes a file under each of its options is scanned to the end', async (t) => {
  const properties = { path: { type: 'string' }, style: { enum: ['plain', 'fancy'] } };
  const tools = { create_file: tool({ properties, required: ['path'] }, () => 'done') };
  const server = await serveHttp({ tools, eras: ['modern'] });
  t.after(() => server.close());
  const url = `${originOf(server)}/mcp`;
  const result = await scan({ url, canaries, tools: ['create_file'], arguments: undefined });
  assert.equal(result.code, 0, result.output);
});

test('with no tools listed, or in a dry run, none is called', async (t) => {
  const { log, url } = await deploy(t);
  await scan({ url, tools: undefined }, []);
  const dry = await scan({ url, tools: ['read', 'gone'] }, ['--dry-run']);
  assert.equal(dry.code, 0, dry.output);
  assert.match(dry.stdout, /Never called: erase\n.*not offered: gone\n.*tools\/call read: \/file/s);
  assert.equal(dry.report, undefined);
  assert.deepEqual(log.called, []);
});

test('without a canary the checks are skipped, and say what to set up', async (t) => {
  const { report } = await scan({ url: (await deploy(t)).url });
  assert.ok(report.results.every(({ verdict }) => verdict === 'skipped'));
  assert.ok(report.results.some(({ reason }) => reason.includes('canaries.file')));
});

test('neither a redirect nor a metadata document leads out of scope', async (t) => {
  let strays = 0;
  const elsewhere = await listen(t, (_, response) => response.end(String(++strays)));
  const moved = await deploy(
    t,
    (_, response, log) =>
      log.called.length > 0 && refuse(response, 307, { location: `${elsewhere}/mcp` }),
  );
  const challenge = { 'www-authenticate': `Bearer resource_metadata="${elsewhere}/metadata"` };
  const guarded = await deploy(
    t,
    (request, response) => !request.headers.authorization && refuse(response, 401, challenge),
  );
  const issuer = await listen(t, (_, response) =>
    sendJson(response, 200, { issuer, token_endpoint: `${elsewhere}/token` }),
  );
  const oauth = { issuer, client_id: 'scan', client_secret: SECRET };

  assertUntested(await scan({ url: moved.url, canaries }), /307/);
  await scan({ url: guarded.url, headers }, ['--class', 'auth']);
  assertUntested(
    await scan({ url: guarded.url, identities: [{ name: 'ci', oauth }] }),
    /outside the origins/,
  );
  assert.equal(strays, 0);
});

test('a token that expires mid-scan is renewed, or ends the scan', async (t) => {
  const current = (log) => (log.requests > 8 ? 'second-token' : SECRET);
  const renewed = async (identityFor) => {
    const { log, url } = await deploy(t, wants(current));
    const result = await scan({
      url,
      canaries,
      identities: [{ name: 'ci', ...(await identityFor(log)) }],
    });
    assert.ok(!JSON.stringify(result.report).includes('second-token'));
    return result;
  };
  const state = `${tempFolder()}/used`;
  const script = `if [ -e ${state} ]; then echo second-token; else touch ${state}; echo $TOKEN; fi`;
  assert.equal((await renewed(() => ({ token_command: ['sh', '-c', script] }))).code, 1);

  const withIssuer = async (log) => {
    const issuer = await listen(t, async (request, response) => {
      if (request.method === 'GET')
        return sendJson(response, 200, { issuer, token_endpoint: `${issuer}/token` });
      const known = request.headers.authorization === `Basic ${btoa(`scan:${SECRET}`)}`;
      const grant = new URLSearchParams(await readBody(request)).get('grant_type');
      sendJson(
        response,
        200,
        known && grant === 'client_credentials' ? { access_token: current(log) } : {},
      );
    });
    return { oauth: { issuer, client_id: 'scan', client_secret: SECRET } };
  };
  assert.equal((await renewed(withIssuer)).code, 1);

  for (const identity of [{ token: SECRET }, { token_command: ['printenv', 'TOKEN'] }]) {
    const { url } = await deploy(
      t,
      wants((log) => (log.called.length > 1 ? 'other' : SECRET)),
    );
    const result = await scan({ url, canaries, identities: [{ name: 'ci', ...identity }] });
    assertUntested(result, /401/);
    assert.ok(result.report.results.every(({ verdict }) => verdict !== 'pass'));
  }
});

test('Retry-After is honoured, and endless throttling or a cap ends the scan', async (t) => {
  const times = [];
  const once = await deploy(
    t,
    (_, response) =>
      times.push(performance.now()) === 1 && refuse(response, 429, { 'retry-after': '1' }),
  );
  assert.equal((await scan({ url: once.url, canaries })).code, 1);
  assert.ok(times[1] - times[0] >= 1000);

  for (const wait of ['0', '3600']) {
    const { url } = await deploy(t, (_, response) =>
      refuse(response, 429, { 'retry-after': wait }),
    );
    assertUntested(await scan({ url }), /throttl/);
  }
  const capped = await deploy(t);
  assertUntested(await scan({ url: capped.url, limits: { requests: 3 } }), /cap of 3 requests/);
  assert.equal(capped.log.requests, 3);
});

test('bad input says what is wrong', async (t) => {
  const { url } = await deploy(
    t,
    wants(() => SECRET),
  );
  assertUntested(await scan({ url }), /needs credentials.*"headers"/);
  assertUntested(
    await scan({ url: await listen(t, (request) => request.destroy()) }),
    /no connection/,
  );
  for (const [members, name] of [
    [{ tols: [] }, /tols/],
    [{ name: '$' + '{NOT_SET}' }, /NOT_SET/],
  ]) {
    const { code, stderr } = await scan({ url, ...members });
    assert.equal(code, 2);
    assert.match(stderr, name);
  }
});

test('requests go through the proxy of the file', async (t) => {
  const seen = [];
  const proxy = await listen(
    t,
    (request, response) => refuse(response, 502) && seen.push(request.url),
  );
  const { log, url } = await deploy(t);
  await scan({ url, proxy });
  assert.deepEqual([seen[0], log.requests], [url, 0]);
});

test('TLS needs the CA of the file, and carries its client certificate', async (t) => {
  const { certificate, key } = makeCertificate('127.0.0.1');
  const pem = fs.readFileSync(certificate);
  const settings = { cert: pem, key: fs.readFileSync(key), ca: pem, requestCert: true };
  const plain = await serveHttp({});
  const server = https.createServer(settings, (...exchange) => plain.emit('request', ...exchange));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => plain.close() && server.close());
  const url = `https://127.0.0.1:${server.address().port}/mcp`;

  assertUntested(await scan({ url, tls: { certificate, key } }, ['--dry-run']), /certificate/);
  assertUntested(await scan({ url, tls: { ca: certificate } }, ['--dry-run']), /no connection/);
  assert.equal(
    (await scan({ url, tls: { ca: certificate, certificate, key } }, ['--dry-run'])).code,
    0,
  );
});

test('init lists the read-only tools, and writes no credential down', async (t) => {
  const { log, url } = await deploy(
    t,
    wants(() => SECRET),
  );
  const cwd = tempFolder();
  const init = () => assay(['init', url, '--header', `Authorization: Bearer ${SECRET}`], { cwd });
  assert.equal((await init()).code, 0);
  const file = readJson(`${cwd}/assay-target.json`);
  assert.deepEqual([file.tools, log.called], [['read'], []]);
  assert.ok(!JSON.stringify(file).includes(SECRET));
  assert.equal((await init()).code, 2);
  const dry = await assay(['scan', '--target', 'assay-target.json', '--dry-run'], {
    cwd,
    env: { MCP_TOKEN: SECRET },
  });
  assert.equal(dry.code, 0, dry.output);
});

test('a saved command is scanned in the lab', async () => {
  const file = `${tempFolder()}/t.json`;
  const command = ['node', 'notes/notes.mjs', 'flawed', '{workspace}'];
  assert.equal((await assay(['init', '-o', file, '--', ...command])).code, 0);
  assert.equal(
    (await assayReport(['scan', '--target', file, '--class', 'path-traversal'])).code,
    1,
  );
});

test('doctor verifies the tools and the canary', async (t) => {
  const { log, url } = await deploy(t);
  const doctor = (members) => assay(['doctor', '--target', targetFile({ url, ...members })]);
  const sound = await doctor({ canaries: { ...canaries, read_command: ['cat', canaries.file] } });
  assert.equal(sound.code, 0, sound.output);
  const wrong = await doctor({ tools: ['gone'], canaries: { ...canaries, file_token: SECRET } });
  assert.equal(wrong.code, 3);
  assert.match(wrong.stdout, /FAILED +tools .*gone.*FAILED +canary/s);
  assert.deepEqual(log.called, []);
});
