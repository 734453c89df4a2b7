// Does its work on a second thread, which pauses after an empty batch and then goes on.
import readline from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { responder, tool } from './lib/server.mjs';

if (isMainThread) {
  // A worker refuses V8's options, so this starts only if the lab hides the one that it adds.
  const worker = new Worker(new URL(import.meta.url), { execArgv: [...process.execArgv] });
  worker.on('message', (reply) => console.log(JSON.stringify(reply)));
  readline.createInterface({ input: process.stdin }).on('line', (line) => worker.postMessage(line));
} else {
  const respond = responder({ eras: ['legacy'], tools: { echo: tool(['text'], () => 'ok') } });
  let queue = Promise.resolve();
  parentPort.on('message', (line) => {
    queue = queue.then(async () => {
      if (line === '[]') await sleep(1500);
      const reply = await respond(line);
      if (reply) parentPort.postMessage(reply);
    });
  });
}
