import test from 'node:test';
import { assertSound } from '../support/stack.mjs';
import { withoutBackend } from '../support/toolserver.mjs';

test('the sound stack passes on gVisor', { skip: withoutBackend('gvisor') }, () =>
  assertSound('gvisor'),
);
