// Runs assay-toolserver against the stand-in of a sandbox provider.
import path from 'node:path';
import { bin, start, tempFolder } from './index.mjs';
import { makeWorkspace } from './toolserver.mjs';

export const PROVIDERS = ['e2b', 'kubernetes', 'vercel', 'cloudflare', 'firecracker', 'lambda'];

/** Starts the stand-in until the test `t` ends. Its `sh` starts one command through the back end. */
export async function useProvider(t, name) {
  const standIn = await (await import(`../servers/providers/${name}.mjs`)).default();
  t.after(() => standIn.close());
  standIn.workspace = makeWorkspace();
  standIn.settings.stateFolder = tempFolder();
  standIn.executor = (limits) => ({
    backend: name,
    backends: { [name]: standIn.settings },
    limits: { timeMs: 300_000, ...limits },
  });
  standIn.config = (limits) => {
    const config = { schema: 1, workspace: standIn.workspace, executor: standIn.executor(limits) };
    return path.join(tempFolder({ 'config.json': config }), 'config.json');
  };
  standIn.sh = (script, { args = [], limits, env } = {}) =>
    start(
      bin('assay-toolserver'),
      ['run', '--config', standIn.config(limits), '--', 'sh', '-c', script, ...args],
      { env: { ...standIn.env, ...env }, input: '' },
    );
  return standIn;
}
