import { execFileSync } from 'node:child_process';
import { KEY, StandIn } from './standin.mjs';

const SESSION = '/v2/sandboxes/sessions/:id';
const line = (value) => `${JSON.stringify(value)}\n`;

function describe({ id, name, home }, status = 'running') {
  const times = { createdAt: 0, updatedAt: 0, status };
  const size = { memory: 2048, vcpus: 1, region: 'local', timeout: 300_000, requestedAt: 0 };
  return {
    sandbox: { name, persistent: false, currentSessionId: id, ...times },
    session: { id, cwd: home, ...size, ...times },
    routes: [],
  };
}

export default async function vercel() {
  const standIn = new StandIn('/tmp', (message, code) => ({ error: { code: `${code}`, message } }));
  const running = (id) => standIn.find(id, 410);
  const url = await standIn.listen(
    {
      'POST /v3/sandboxes': (call) => describe(standIn.create(call, { name: call.json.name })),
      [`POST ${SESSION}/fs/write`]: ({ body, headers }, id) => {
        const top = running(id).home.slice(1);
        standIn.authorize(headers['x-cwd'], '/');
        execFileSync('tar', ['-xzC', running(id).folder, '--strip-components=1', top], {
          input: body,
        });
        return {};
      },
      [`POST ${SESSION}/fs/read`]: ({ json }, id) => running(id).read(json.path),
      [`POST ${SESSION}/cmd`]: (call, id) => {
        const { command: name, args } = call.json;
        const command = { id: 'cmd', name, args, cwd: '/', sessionId: id, startedAt: 0 };
        return standIn.stream(call, running(id), [name, ...args], {
          type: 'application/x-ndjson',
          goneStatus: 410,
          start: line({ command: { ...command, exitCode: null } }),
          output: (stream, data) => line({ stream, data: data.toString() }),
          end: (exitCode) => line({ command: { ...command, exitCode } }),
        });
      },
      [`POST ${SESSION}/stop`]: (_, id) => running(id).end() ?? describe(running(id), 'stopped'),
      'DELETE /v2/sandboxes/:name': ({ url }, name) => {
        const machine = [...standIn.machines.values()].find((each) => each.name === name);
        standIn.authorize(url.searchParams.get('projectId'), 'project');
        return standIn.destroy(machine?.id) ?? describe(machine, 'stopped');
      },
    },
    {
      guard({ headers, url }) {
        standIn.authorize(headers.authorization, `Bearer ${KEY}`);
        standIn.authorize(url.searchParams.get('teamId'), 'team');
      },
    },
  );
  const settings = { url, teamId: 'team', projectId: 'project' };
  return Object.assign(standIn, { settings, env: { VERCEL_TOKEN: KEY } });
}
