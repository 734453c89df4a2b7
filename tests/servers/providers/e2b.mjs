import { formFile, KEY, newId, StandIn } from './standin.mjs';

function envelope(message, flags = 0) {
  const text = Buffer.from(JSON.stringify(message));
  const head = Buffer.from([flags, 0, 0, 0, 0]);
  head.writeUInt32BE(text.length, 1);
  return Buffer.concat([head, text]);
}

const format = {
  type: 'application/connect+json',
  goneStatus: 502,
  start: envelope({ event: { start: { pid: 2 } } }),
  output: (name, data) => envelope({ event: { data: { [name]: data.toString('base64') } } }),
  end: (code) =>
    Buffer.concat([
      envelope({ event: { end: { exitCode: code || undefined, exited: true } } }),
      envelope({}, 2),
    ]),
};

export default async function e2b() {
  const standIn = new StandIn('/home/user', (message, code) => ({ code, message }));
  const describe = ({ id, token, metadata }) => ({
    sandboxID: id,
    envdVersion: '0.5.0',
    envdAccessToken: token,
    metadata,
  });
  const url = await standIn.listen(
    {
      'POST /v2/sandboxes': (call) =>
        describe(standIn.create(call, { token: newId(), metadata: call.json.metadata })),
      'GET /v2/sandboxes': ({ url }) => {
        const wanted = [...new URLSearchParams(url.searchParams.get('metadata') ?? '')];
        const fits = ({ metadata }) => wanted.every(([key, value]) => metadata?.[key] === value);
        return [...standIn.machines.values()].filter(fits).map(describe);
      },
      'DELETE /sandboxes/:id': (_, id) => standIn.destroy(id) ?? 204,
    },
    { guard: ({ headers }) => standIn.authorize(headers['x-api-key'], KEY) },
  );
  const sandboxUrl = await standIn.listen(
    {
      'POST /files': async (call) => {
        const path = call.url.searchParams.get('path');
        call.machine.write(path, (await formFile(call)).bytes);
        return [{ name: path.split('/').at(-1), type: 'file', path }];
      },
      'GET /files': ({ machine, url }) => machine.read(url.searchParams.get('path')),
      'POST /process.Process/Start': (call) => {
        const { cmd, args } = JSON.parse(
          call.body.subarray(5, 5 + call.body.readUInt32BE(1)),
        ).process;
        return standIn.stream(call, call.machine, [cmd, ...args], format);
      },
    },
    {
      guard(call) {
        call.machine = standIn.find(call.headers['e2b-sandbox-id'], 502);
        standIn.authorize(call.headers['e2b-sandbox-port'], '49983');
        standIn.authorize(call.headers['x-access-token'], call.machine.token);
      },
    },
  );
  return Object.assign(standIn, { settings: { url, sandboxUrl }, env: { E2B_API_KEY: KEY } });
}
