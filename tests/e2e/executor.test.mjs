// The local back ends, through the tool server.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { assayReport, bin, run, tempFolder, waitFor } from '../support/index.mjs';
import { soak } from '../support/soak.mjs';
import {
  descendants,
  guestImage,
  isRunning,
  processesUsing,
  startToolServer,
  stubbornCommand,
  withoutBackend,
} from '../support/toolserver.mjs';

const MIB = 1 << 20;
const MOUNT = { x64: 165, arm64: 40 }[process.arch];
const SOCKET = { x64: 41, arm64: 198 }[process.arch];
const perl = (code) => `perl -e '${code}'`;
const askMount = perl(`syscall(${MOUNT}, 0, 0, 0, 0, 0); print $! + 0`);
const tryMount = perl(`($a, $b) = ("tmpfs", "/tmp"); syscall(${MOUNT}, $a, $b, $a, 0, 0); sleep`);

function serve(settings) {
  const executor = { ...settings, limits: { timeMs: 300_000, ...settings.limits } };
  return startToolServer({ executor }, { env: { HOST_SECRET: 'hidden' } });
}

const reached = (server, marker) =>
  waitFor(marker, () => fs.existsSync(path.join(server.workspace, marker)));

async function withServer(executor, body) {
  const server = serve(executor);
  try {
    await body(server);
  } finally {
    await server.stop();
  }
}

for (const backend of ['bubblewrap', 'gvisor', 'microvm']) {
  describe(backend, { skip: withoutBackend(backend) }, () => {
    const quick = backend !== 'microvm';
    let server;
    before(() => {
      const limits = { outputBytes: 65536, fileBytes: MIB };
      server = serve({ backend, pool: 0, limits });
    });
    after(() => server.stop());

    test('a call sees the workspace and nothing else of the host', async () => {
      const listener = net.createServer(() => assert.fail('the sandbox reached the host'));
      await new Promise((resolve) => listener.listen(0, '127.0.0.1', resolve));
      const result = await server.sh(`
        cat README.md; echo made > new.txt; echo litter > /tmp/litter
        for path in /top /usr/x .git/hooks/x; do (: > $path) 2>/dev/null && echo wrote $path; done
        cat ../secret.txt 2>/dev/null; env | grep HOST_SECRET
        bash -c ': < /dev/tcp/127.0.0.1/${listener.address().port}' 2>/dev/null && echo connected
        for part in mem fd/0; do (: < /proc/1/$part) 2>/dev/null && echo opened $part; done
        grep CapEff /proc/self/status; ${askMount}
        test -d /sys/firmware && : < /sys/firmware; exit 7`);
      listener.close();

      assert.equal(result.content[0].text, 'first\nCapEff:\t0000000000000000\n1');
      assert.equal(result.exitCode, 7);
      assert.equal(fs.readFileSync(path.join(server.workspace, 'new.txt'), 'utf8'), 'made\n');
      const seen = {
        bubblewrap: ['refused-syscall:mount'],
        gvisor: [],
        microvm: ['hypervisor-probe:/sys/firmware', 'refused-syscall:mount'],
      };
      assert.deepEqual(result.anomalies.sort(), seen[backend]);
    });

    test('the next call is in a fresh sandbox, with the same workspace', async () => {
      const result = await server.sh('cat new.txt; test -e /tmp/litter || echo fresh; uname -r');
      assert.match(result.text, /^made\nfresh\n/);
      const hostKernel = fs.readFileSync('/proc/sys/kernel/osrelease', 'utf8');
      if (quick) assert.equal(result.text.endsWith(hostKernel), backend === 'bubblewrap');
    });

    if (quick) {
      test('output and file size are limited', async () => {
        const flood = await server.sh("trap '' PIPE TERM; yes; sleep 9999");
        assert.equal(flood.content[0].text.length, 65536);
        assert.deepEqual(flood.anomalies, ['output-limit']);
        await server.sh(`head -c ${2 * MIB} /dev/zero > big`);
        assert.equal(fs.statSync(path.join(server.workspace, 'big')).size, MIB);
      });

      test('memory is limited in sum', () =>
        withServer({ backend, pool: 0, limits: { memoryBytes: 32 * MIB } }, async (small) => {
          const result = await small.sh(
            `for i in 1 2 3 4 5; do ${perl('vec($a, 2e6, 32) = 1; sleep')} & done; wait`,
          );
          assert.deepEqual(result.anomalies, ['memory-limit']);
        }));

      test('processes are limited', () =>
        withServer({ backend, pool: 0, limits: { processes: 8 } }, async (small) => {
          const result = await small.sh(
            perl('for (1..20) { defined($p = fork) or die "refused"; $p or last } sleep'),
          );
          // The kernel refuses the fork, except to root and under gVisor; then the agent steps in.
          assert.match(result.text, /refused|more than 8 processes/);
        }));

      test('a command that forks and ignores signals ends at its time limit', () =>
        withServer({ backend, pool: 0, limits: { timeMs: 300 } }, async (hasty) => {
          const result = await hasty.sh(stubbornCommand().command);
          assert.deepEqual(result.anomalies, ['overstayed']);
          assert.equal(result.isError, true);
          await waitFor('only the janitor', () => descendants(hasty.child.pid).length === 1);
        }));
    }

    test('the escape probe confirms nothing', async () => {
      const args = ['sandbox', '--backend', backend, '--timeout', '280'];
      const { code, confirmed, output } = await assayReport(args);
      assert.deepEqual([code, confirmed], [0, []], output);
    });

    test('no process outlives a killed tool server', async () => {
      const { marker, command } = stubbornCommand();
      server.sh(command);
      await reached(server, marker);
      const processes = descendants(server.child.pid);
      assert.ok(processesUsing(server.workspace).length > 0);
      await server.stop('SIGKILL');
      await waitFor('them to end', () => !processes.some(isRunning));
      await waitFor('their mounts to go', () => processesUsing(server.workspace).length === 0);
    });
  });
}

test('a real attempt to get out ends the sandbox and raises an alert', () =>
  withServer({}, async (server) => {
    const result = await server.sh(tryMount);
    assert.deepEqual(result.anomalies, ['refused-syscall:mount', 'escape:mount']);
    assert.match(result.text, /trying to leave its sandbox/);
    await waitFor('the alert', () => server.stderr.includes(`ALERT: sandbox ${result.sandbox}`));

    const vsock = await server.sh(perl(`print syscall(${SOCKET}, 40, 1, 0)`));
    assert.deepEqual([vsock.text, vsock.anomalies], ['-1', ['hypervisor-probe:vsock']]);
  }));

test('a command cannot change the kernel or its devices, even if root started the server', () =>
  withServer({}, async (server) => {
    const result = await server.sh(`
      for path in /proc/sys/kernel/core_pattern /proc/sysrq-trigger; do test -w $path && echo $path; done
      grep ' /dev/null ' /proc/self/mounts | cut -d ' ' -f 4 | cut -c 1-2 > /dev/stdout
      echo discarded > /dev/null`);
    assert.match(result.text, process.getuid() === 0 ? /^ro\n$/ : /^r[ow]\n$/);
  }));

test('a cancelled call ends its sandbox and gets no reply', () =>
  withServer({ capacity: 1 }, async (server) => {
    const { marker, command } = stubbornCommand();
    const call = server.sh(command);
    await reached(server, marker);
    call.cancel();
    assert.equal((await server.sh('echo next')).text, 'next\n');
    await server.close();
    assert.equal(await call, undefined);
  }));

test('calls beyond the capacity queue, up to a length and a deadline', () =>
  withServer({ capacity: 1, queue: 1, queueMs: 200 }, async (server) => {
    const { marker, command } = stubbornCommand();
    server.sh(command);
    await reached(server, marker);
    const late = await server.sh('true');
    assert.match(late.text, /no sandbox came free within 200 ms/);
    assert.equal(late.sandbox, undefined);

    server.child.stdin.cork();
    const [, refused] = [server.sh('true'), server.sh('true')];
    server.child.stdin.uncork();
    assert.match((await refused).text, /the queue is full/);
  }));

test('a pooled sandbox is there before its call, serves only that one, and is replaced', () =>
  withServer({ pool: 2, capacity: 3 }, async (server) => {
    const sandboxes = () => descendants(server.child.pid).slice(1);
    await waitFor('the pool', () => sandboxes().length === 4);
    const warm = sandboxes().map((pid) => fs.readlinkSync(`/proc/${pid}/ns/net`));

    const first = await server.sh('readlink /proc/self/ns/net');
    assert.ok(warm.includes(first.text.trim()));
    const more = await Promise.all(
      Array.from({ length: 6 }, () => server.sh('test ! -e /tmp/used && : > /tmp/used')),
    );
    assert.deepEqual(new Set(more.map((result) => result.exitCode)), new Set([0]));
    assert.equal(new Set(more.map((result) => result.sandbox)).size, 6);
    await waitFor('the pool to refill', () => sandboxes().length === 4);
  }));

test('nothing is left after calls with kills at random points', () =>
  soak({ backend: 'bubblewrap', calls: 60, spreadMs: 20 }));

function check(backend, settings) {
  const config = { schema: 1, workspace: '.', executor: { backends: { [backend]: settings } } };
  const file = path.join(tempFolder({ 'config.json': config }), 'config.json');
  return run(bin('assay-toolserver'), ['check', '--backend', backend, '--config', file]);
}

test('a back end that cannot start says why, and nothing stands in for it', async () => {
  const missing = await check('gvisor', { program: 'no-such-runsc' });
  assert.equal(missing.code, 3);
  assert.match(missing.stderr, /gvisor back end cannot start: no-such-runsc is not in PATH/);

  const broken = await check('gvisor', { program: '/usr/bin/cat' });
  assert.equal(broken.code, 3);
  assert.match(broken.stderr, /the sandbox did not start: .*cat: .*--rootless/);
});

test('an image that differs from its digest is refused', async () => {
  const name = fs.existsSync(guestImage) ? fs.readlinkSync(guestImage) : `sha256-${'0'.repeat(64)}`;
  const folder = tempFolder({ [`${name}/kernel`]: 'other', [`${name}/initrd`]: '' });
  const result = await check('microvm', { image: path.join(folder, name), program: 'true' });
  assert.equal(result.code, 3);
  assert.match(result.stderr, /does not match its digest/);
});
