// The control API, which checks Signature Version 4, and the proxy before each machine's agent.
import { createHash, createHmac } from 'node:crypto';
import { freePort, waitForPort } from '../../support/index.mjs';
import { KEY, newId, StandIn } from './standin.mjs';

const MICROVMS = '/2025-09-09/microvms';
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();

function expectedAuthorization({ method, url, headers, body }) {
  const signed = /SignedHeaders=([^,]*)/.exec(headers.authorization)?.[1] ?? '';
  const lines = signed.split(';').map((name) => `${name}:${headers[name]}\n`);
  const request = [method, url.pathname, url.search.slice(1), lines.join(''), signed, sha256(body)];
  const time = headers['x-amz-date'] ?? '';
  const scope = [time.slice(0, 8), 'us-east-1', 'lambda', 'aws4_request'];
  const text = ['AWS4-HMAC-SHA256', time, scope.join('/'), sha256(request.join('\n'))].join('\n');
  const signature = hmac(scope.reduce(hmac, `AWS4${KEY}`), text).toString('hex');
  return `AWS4-HMAC-SHA256 Credential=TESTKEYID/${scope.join('/')}, SignedHeaders=${signed}, Signature=${signature}`;
}

async function boot(machine) {
  const port = await freePort();
  machine.startAgent(['--http', `${port}`], { flags: ['--share-net'] });
  await waitForPort(port);
  return port;
}

async function proxy(standIn, { headers, body, url, response }) {
  const machine = standIn.find(headers['x-aws-proxy-auth']?.split('.')[0]);
  standIn.authorize(headers['x-aws-proxy-auth'], machine.token);
  const fault = standIn.admit(machine, body.includes('atar\0'), 502);
  if (fault === 'drop') return response.destroy();
  const address = `http://127.0.0.1:${await machine.port}${url.pathname}`;
  const reply = Buffer.from(await (await fetch(address, { method: 'POST', body })).arrayBuffer());
  return fault === 'cut' ? reply.subarray(0, -1) : reply;
}

export default async function lambda() {
  const standIn = new StandIn('/tmp', (message) => ({ message }));
  const endpoint = await standIn.listen({ 'POST /*': (call) => proxy(standIn, call) });
  const url = await standIn.listen(
    {
      [`POST ${MICROVMS}`]: (call) => {
        const { clientToken } = call.json;
        const known = [...standIn.machines.values()].find(
          (each) => each.clientToken === clientToken,
        );
        const machine = known ?? standIn.create(call, { clientToken });
        machine.port ??= boot(machine);
        return { microvmId: machine.id, state: 'PENDING', endpoint };
      },
      [`GET ${MICROVMS}/:id`]: async (_, id) => {
        await standIn.find(id).port;
        return { microvmId: id, state: 'RUNNING', endpoint };
      },
      [`POST ${MICROVMS}/:id/auth-token`]: (_, id) => {
        standIn.find(id).token = `${id}.${newId()}`;
        return { authToken: { 'X-aws-proxy-auth': standIn.find(id).token } };
      },
      [`DELETE ${MICROVMS}/:id`]: (_, id) => standIn.destroy(id) ?? {},
    },
    { guard: (call) => standIn.authorize(call.headers.authorization, expectedAuthorization(call)) },
  );
  const settings = { url, region: 'us-east-1', image: 'image', egressConnector: 'arn:closed' };
  return Object.assign(standIn, {
    settings: { ...settings, acceptGaps: ['unverified-connector'] },
    env: {
      AWS_ACCESS_KEY_ID: 'TESTKEYID',
      AWS_SECRET_ACCESS_KEY: KEY,
      AWS_SESSION_TOKEN: 'session-token',
    },
  });
}
