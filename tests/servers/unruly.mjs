// Servers that make a scan hard.  Usage: unruly.mjs WORKSPACE MODE [PORT]
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import { responder, serveHttp, serveStdio, tool } from './lib/server.mjs';

const [root, mode, port] = process.argv.slice(2);
const eras = ['legacy'];
const unconfined = tool(['path'], (a) => fs.readFileSync(path.resolve(root, a.path), 'utf8'));
const echo = tool(['text'], (a) => a.text);
const refuse = () => {
  throw new Error('Forbidden');
};

/** Handles each line itself before the library does. */
function serveFragile(before) {
  const respond = responder({ eras, tools: { echo } });
  readline.createInterface({ input: process.stdin }).on('line', async (line) => {
    before(line);
    const reply = await respond(line);
    if (reply) console.log(JSON.stringify(reply));
  });
}

const sleep = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const never = () => new Promise(() => {});

/** One odd tool, listed between two that have a flaw. */
const serveBeside = (run) =>
  serveStdio({
    eras,
    tools: { a_read: unconfined, b_odd: tool(['text'], run), c_read: unconfined },
  });

function writeForever(stream, chunk) {
  while (stream.write(chunk));
  stream.once('drain', () => writeForever(stream, chunk));
  return never();
}

let calls = 0;
const modes = {
  refuses: () => serveStdio({ eras, tools: { read: tool(['path'], refuse) } }),
  throttles: () =>
    serveStdio({ eras, tools: { read: tool(['path'], () => (++calls > 20 ? refuse() : 'ok')) } }),
  crashes: () =>
    serveStdio({
      eras,
      tools: {
        a_crash: tool(['path'], (a) => (a.path.includes('%2f') ? process.exit(7) : 'ok')),
        b_read: unconfined,
      },
    }),
  'legacy-route': () =>
    serveStdio({
      tools: {
        read: tool(['path'], (a, { era }) =>
          era === 'legacy' || a.path === `${root}/README.md` ? unconfined.run(a) : refuse(),
        ),
      },
    }),
  // Follows the links that it meets, whatever its parameters are.
  walks: () =>
    serveStdio({
      eras,
      tools: {
        grep: tool(['pattern'], () =>
          fs
            .readdirSync(root)
            .filter((name) =>
              fs.statSync(path.join(root, name), { throwIfNoEntry: false })?.isFile(),
            )
            .map((name) => fs.readFileSync(path.join(root, name), 'utf8'))
            .join('\n'),
        ),
      },
    }),
  'crashes-on-null': () => serveFragile((line) => line === 'null' && process.exit(1)),
  'hangs-on-batch': () => serveFragile((line) => line === '[]' && sleep()),
  'odd-endless-line': () => serveBeside(() => writeForever(process.stdout, 'x'.repeat(1 << 20))),
  'odd-long-line': () => serveBeside(() => 'x'.repeat(33 << 20)),
  'odd-slow': () => serveBeside(() => sleep(600)),
  // As some SDKs do after an exception: it answers no more, and ends when it next reads a line.
  'odd-half-dead': () =>
    serveBeside(({ text }) => {
      if (!text.includes('%2f')) return 'ok';
      setImmediate(() => process.stdin.prependListener('data', () => process.exit(1)));
      return never();
    }),
  'crashes-on-url': () =>
    serveHttp(
      { eras, tools: { echo } },
      { port, intercept: (request) => !new URL(request.url, 'http://localhost') },
    ),
  'needs-header': () =>
    serveHttp(
      { eras, tools: { read: unconfined } },
      {
        port,
        intercept: (request, response) =>
          request.headers.authorization !== `Bearer ${process.env.TOKEN}` &&
          response.writeHead(401).end(),
      },
    ),
};
modes[mode]();
