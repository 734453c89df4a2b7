// Saves under a lock after each reply, and is of no use if it was killed while it held that.
import fs from 'node:fs';
import { serveStdio, tool } from './lib/server.mjs';

const LOCK = '/tmp/state.lock';
const SAVE_MS = 100;
let usable = !fs.existsSync(LOCK);

function save() {
  fs.writeFileSync(LOCK, '');
  setImmediate(() => {
    for (const end = Date.now() + SAVE_MS; Date.now() < end; );
    fs.rmSync(LOCK, { force: true });
  });
}

serveStdio({
  eras: ['legacy'],
  tools: {
    show_state: tool([], () => {
      save();
      if (!usable) throw new Error('Error: there is no state');
      return 'fine';
    }),
    delete_state: tool([], () => {
      usable = false;
      return 'done';
    }),
  },
});
