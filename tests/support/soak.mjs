// Calls with kills at random points, then a search for anything that is left.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tempFolder, waitFor } from './index.mjs';
import { descendants, makeWorkspace, processesUsing, startToolServer } from './toolserver.mjs';

const FOREVER = "trap '' TERM; setsid sleep 9999 & : > /tmp/litter; sleep 9999";
const CALLS_PER_SERVER = 20;

function kill(pid) {
  try {
    process.kill(Number(pid), 'SIGKILL');
  } catch {
    // It had ended already.
  }
}

/** The timing only varies where a kill lands: every outcome has to be clean. */
async function disturbedCall(server, janitor, random, spreadMs) {
  const kind = Math.floor(random() * 3);
  if (kind === 0) {
    assert.equal((await server.sh('setsid sleep 9999 & echo done')).text, 'done\n');
    return;
  }
  const call = server.sh(FOREVER);
  await sleep(random() * spreadMs);
  const victims = descendants(server.child.pid).filter((pid) => pid !== janitor);
  if (kind === 1 && victims.length > 0) kill(victims[Math.floor(random() * victims.length)]);
  call.cancel();
  await settle(server, janitor);
}

async function settle(server, janitor) {
  await server.call('list_directory', {});
  await waitFor('sandboxes to end', () => descendants(server.child.pid).join() === janitor);
}

/** Leaves one call under way. */
async function exercise(server, random, spreadMs) {
  const descriptors = () => fs.readdirSync(`/proc/${server.child.pid}/fd`).length;
  await server.call('list_directory', {});
  const [janitor] = descendants(server.child.pid);
  const descriptorsBefore = descriptors();

  for (let i = 1; i < CALLS_PER_SERVER; i++) {
    await disturbedCall(server, janitor, random, spreadMs);
    await settle(server, janitor);
  }
  await waitFor('descriptors to close', () => descriptors() === descriptorsBefore);

  server.sh(FOREVER);
  await sleep(random() * spreadMs);
}

/** Every twentieth call ends in SIGKILL for the server itself. */
export async function soak({ backend, calls, spreadMs }) {
  const workspace = makeWorkspace();
  const temporary = tempFolder();
  const files = () => fs.readdirSync(workspace, { recursive: true }).sort();
  const filesBefore = files();
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };

  for (let made = 0; made < calls; made += CALLS_PER_SERVER) {
    const settings = { workspace, executor: { backend, pool: 0 } };
    const server = startToolServer(settings, { env: { TMPDIR: temporary } });
    await exercise(server, random, spreadMs).finally(() => server.stop('SIGKILL'));
  }
  await waitFor('processes and mounts to go', () => processesUsing(workspace).length === 0);
  assert.deepEqual(files(), filesBefore);
  assert.deepEqual(fs.readdirSync(temporary), []);
}
