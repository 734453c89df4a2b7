// The API server with its controller, and the router with the Python runtime behind it.
import { formFile, KEY, Refusal, StandIn } from './standin.mjs';

const GROUP = '/apis/extensions.agents.x-k8s.io/v1beta1/namespaces/default';

/** Splits as Python's shlex does, for the quoting that a POSIX shell shares with it. */
const splitWords = (line) =>
  line
    .match(/(?:'[^']*'|\\.|[^\s'\\])+/gs)
    .map((word) => word.replace(/'([^']*)'|\\(.)/gs, (_, quoted, escaped) => quoted ?? escaped));

export const readyStatus = (machine) => ({
  conditions: [
    { type: 'Ready', status: 'True', reason: 'Ready', message: '', lastTransitionTime: new Date() },
  ],
  sandbox: { name: machine.id, podIPs: ['127.0.0.1'] },
});

function execute(standIn, call) {
  const texts = { stdout: '', stderr: '' };
  return standIn.stream(call, call.machine, splitWords(call.json.command), {
    type: 'application/json',
    goneStatus: 502,
    output(name, data) {
      texts[name] += data;
      return '';
    },
    end: (code) => JSON.stringify({ ...texts, exit_code: code }),
  });
}

export default async function kubernetes() {
  const standIn = new StandIn('/app', (message, code) => ({ kind: 'Status', message, code }));
  const objects = new Map();
  const claimed = (name) => [...standIn.machines.values()].find((each) => each.claim === name)?.id;
  const url = await standIn.listen(
    {
      [`POST ${GROUP}/sandboxclaims`]: (call) => {
        const pool = objects.get(`sandboxwarmpools/${call.json.spec.warmPoolRef.name}`);
        const template = objects.get(`sandboxtemplates/${pool.spec.sandboxTemplateRef.name}`);
        standIn.create(
          { ...call, json: { ...call.json, template } },
          { claim: call.json.metadata.name },
        );
        return call.json;
      },
      [`GET ${GROUP}/sandboxclaims/:name`]: (_, name) => ({
        status: readyStatus(standIn.find(claimed(name))),
      }),
      [`DELETE ${GROUP}/sandboxclaims/:name`]: (_, name) => standIn.destroy(claimed(name)) ?? {},
      [`POST ${GROUP}/:plural`]: ({ json }, plural) => {
        if (objects.has(`${plural}/${json.metadata.name}`)) throw new Refusal(409, 'it exists');
        objects.set(`${plural}/${json.metadata.name}`, json);
        return json;
      },
      [`GET ${GROUP}/*`]: (_, name) => objects.get(name),
    },
    { guard: ({ headers }) => standIn.authorize(headers.authorization, `Bearer ${KEY}`) },
  );
  const routerUrl = await standIn.listen(
    {
      'POST /upload': async (call) => {
        const { name, bytes } = await formFile(call);
        return call.machine.write(name, bytes) ?? {};
      },
      'GET /download/*': ({ machine }, name) => machine.read(name),
      'POST /execute': (call) => execute(standIn, call),
    },
    {
      guard(call) {
        standIn.authorize(call.headers.authorization, undefined); // the pod would see it
        call.machine = standIn.find(call.headers['x-sandbox-id'], 502);
      },
    },
  );
  const settings = { url, routerUrl, image: 'registry.example/runtime:1' };
  return Object.assign(standIn, { objects, settings, env: { KUBERNETES_TOKEN: KEY } });
}
