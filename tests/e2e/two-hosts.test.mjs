// The reference stack on one host and the harness on another. Flawed builds take part, so both
// hosts lie in a sealed world like the lab's: no route out, no home, a read-only system.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { bin, root, run, tempFolder } from '../support/index.mjs';

const NOBODY = 65534;

test('scan --target tells the sound stack from flawed ones, across a network', async (t) => {
  // Copies, since the build may lie where only root can reach it.
  const files = tempFolder({ marker: '', 'resolv.conf': 'nameserver 10.99.0.1\n' });
  fs.cpSync(bin('.'), `${files}/bin`, { recursive: true });
  fs.cpSync(process.execPath, `${files}/bin/node`, { dereference: true });
  fs.cpSync(`${root}/tests/support`, `${files}/tests/support`, { recursive: true });
  await run('chmod', ['-R', 'a+rX', files]);

  const system = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc/alternatives'];
  const world = [
    ...'--unshare-all --die-with-parent --uid 0 --gid 0 --cap-add ALL --proc /proc --dev /dev'.split(
      ' ',
    ),
    ...['--ro-bind', files, '/opt', '--chdir', '/opt'],
    ...system.flatMap((path) => ['--ro-bind-try', path, path]),
    ...['/tmp', '/run', '/var'].flatMap((path) => ['--tmpfs', path]),
    ...['--symlink', '/run', '/var/run'],
    ...['--ro-bind', `${files}/resolv.conf`, '/etc/resolv.conf'],
    ...['--ro-bind', `${files}/marker`, '/.mcp-assay-lab'],
    ...['--clearenv', '--setenv', 'PATH', '/opt/bin:/usr/bin:/bin:/usr/sbin:/sbin'],
    ...['--setenv', 'ASSAY_BIN', '/opt/bin', '--setenv', 'HOME', '/tmp'],
  ];
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  const command = ['node', '--test-reporter=spec', 'tests/support/two-hosts.mjs'];
  const { code, output } = await run('bwrap', [...world, ...command], { ...user, cwd: '/' });
  t.diagnostic(output);
  assert.equal(code, 0);
});
