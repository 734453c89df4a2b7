import { execFileSync, spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { servers, tempFolder } from '../support/index.mjs';
import { assertToldApart } from '../support/notes.mjs';

const skip = spawnSync('go', ['version']).status !== 0 && 'go is not installed';

test('a static Go binary, alone and as the only file of an image', { skip }, async () => {
  const cwd = tempFolder({
    'manifest.json': [{ Config: 'config.json', Layers: ['layer.tar'] }],
    'config.json': { config: { Entrypoint: ['/notes'] } },
  });
  const env = { ...process.env, CGO_ENABLED: '0', GOTOOLCHAIN: 'local' };
  execFileSync('go', ['build', '-o', 'notes', `${servers}/notes/notes.go`], { cwd, env });
  execFileSync('tar', ['-cf', 'layer.tar', 'notes'], { cwd });
  execFileSync('tar', ['-cf', 'image.tar', 'manifest.json', 'config.json', 'layer.tar'], { cwd });

  await assertToldApart(['--', `${cwd}/notes`]);
  await assertToldApart(['--image', `${cwd}/image.tar`, '--'], { env: { XDG_CACHE_HOME: cwd } });
});
