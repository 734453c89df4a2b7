import test from 'node:test';
import { assertSound } from '../support/stack.mjs';
import { withoutBackend } from '../support/toolserver.mjs';

test('the sound stack passes on the microVM', { skip: withoutBackend('microvm') }, () =>
  assertSound('microvm'),
);
