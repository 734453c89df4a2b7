import { KEY, StandIn } from './standin.mjs';

const event = (type, data) => `event: ${type}\ndata: ${data}\n\n`;
const format = {
  type: 'text/event-stream',
  goneStatus: 502,
  output: (name, data) => event(name, Buffer.from(data.toString()).toString('base64')),
  end: (code) => event('exit', JSON.stringify({ exit_code: code })),
};

export default async function cloudflare() {
  const standIn = new StandIn('/workspace', (error, code) => ({ error, code: `${code}` }));
  const url = await standIn.listen(
    {
      'POST /v1/sandbox': (call) => ({ id: standIn.create(call).id }),
      'PUT /v1/sandbox/:id/file/*': ({ body }, id, name) =>
        standIn.find(id).write(`/${name}`, body) ?? { ok: true },
      'GET /v1/sandbox/:id/file/*': (_, id, name) => standIn.find(id).read(`/${name}`),
      'POST /v1/sandbox/:id/exec': (call, id) =>
        standIn.stream(call, standIn.find(id), call.json.argv, format),
      'DELETE /v1/sandbox/:id': (_, id) => standIn.destroy(id) ?? 204,
    },
    { guard: ({ headers }) => standIn.authorize(headers.authorization, `Bearer ${KEY}`) },
  );
  const settings = { url, acceptGaps: ['open-egress'] };
  return Object.assign(standIn, { settings, env: { SANDBOX_API_KEY: KEY } });
}
