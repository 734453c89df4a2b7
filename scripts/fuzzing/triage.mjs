// Tells what a failing input does, so that each cause is reported once, with its smallest input.
import fs from 'node:fs';
import path from 'node:path';
import { HANG_SECONDS } from './engines.mjs';
import { root, run, scratchFolder } from './support.mjs';

const MAX_EXAMINED = 24;
const FRAMES_THAT_NAME = 3;
const FRAMES_SHOWN = 12;

// The first that matches a sanitizer's report gives the check, title, CWE and severity. AFL++
// poisons its buffer past the end of the input.
const KINDS = [
  [/-(overflow|underflow|poison).*\nWRITE of/, 'memory', 'Out-of-bounds write', 787, 'critical'],
  [/(buffer|container)-(over|under)flow|after-poison/, 'memory', 'Out-of-bounds read', 125, 'high'],
  [/use-after-(free|return|scope)/, 'memory', 'Use after free', 416, 'critical'],
  [/double-free|bad-free|attempting free/, 'memory', 'Invalid free', 415, 'critical'],
  [/stack-overflow/, 'crash', 'Unbounded recursion', 674, 'medium'],
  [
    /zero page|(of|store to|within) null pointer/,
    'crash',
    'Null pointer dereference',
    476,
    'medium',
  ],
  [/LeakSanitizer: detected/, 'resources', 'Memory leak', 401, 'medium'],
  [/out-of-memory|allocation-size-too-big/, 'resources', 'Unbounded allocation', 770, 'medium'],
  [/libFuzzer: timeout/, 'resources', 'The parser hangs', 835, 'medium'],
  [/runtime error: .*overflow/, 'undefined', 'Integer overflow', 190, 'high'],
  [/runtime error: index .* out of bounds/, 'memory', 'Index out of bounds', 129, 'high'],
  [/runtime error: /, 'undefined', 'Undefined behaviour', 758, 'medium'],
  [/Sanitizer: (?!ABRT|ILL|TRAP)\w/, 'memory', 'Invalid memory access', 119, 'high'],
  [/^/, 'crash', 'The parser aborts', 617, 'medium'],
];

const FOREIGN_FRAME =
  /^(__|fuzzer::|_start$|main$|abort$|raise$|ExecuteFilesOnyByOne|LLVMFuzzerRunDriver)/;

/** The frames of the first stack that have a source line, without those of libc and the engine. */
function stackOf(text) {
  const first = /(^ +#\d+ .*\n)+/m.exec(text)?.[0] ?? '';
  return [...first.matchAll(/#\d+ 0x\w+ in (.+) (\/\S+?):(\d+)/g)]
    .map(([, name, file, line]) => ({ name, file: file.replace(`${root}/`, ''), line: +line }))
    .filter(({ name, file }) => !FOREIGN_FRAME.test(name) && !file.includes('compiler-rt'))
    .slice(0, FRAMES_SHOWN);
}

/** Describes a failure from what the program printed. Failures with one `cause` are one. */
export function describe(text) {
  const stack = stackOf(text);
  const property = /PROPERTY VIOLATED: CWE-(\d+): (.*)/.exec(text);
  if (property) {
    const [, cwe, sentence] = property;
    const [title, effect] = [
      'A security property is violated',
      `It does not hold that ${sentence}.`,
    ];
    return { check: 'property', title, cwe, severity: 'high', cause: sentence, effect, stack };
  }
  const [, check, title, cwe, severity] = KINDS.find(([pattern]) => pattern.test(text));
  const said = /(?:ERROR: ?|runtime error: )(.*?)(?: on (?:unknown )?address.*)?$/m.exec(text)?.[1];
  // A hang or a recursion is stopped at no particular place.
  const frames = cwe === 835 || cwe === 674 ? [] : stack.slice(0, FRAMES_THAT_NAME);
  const cause = [title, ...frames.map((frame) => frame.name)].join(' < ');
  const effect = `${said ?? title}${stack[0] ? `, in ${stack[0].name}` : ''}.`;
  return { check, title, cwe, severity, cause, effect, stack };
}

/** Runs the program on these inputs alone. Gives the failure, or undefined if there is none. */
export async function reproduce(target, inputs) {
  const result = await run(target.program, inputs, {
    env: {
      ASAN_OPTIONS: 'handle_abort=2:handle_sigill=2:handle_sigtrap=2',
      UBSAN_OPTIONS: 'print_stacktrace=1',
      LLVM_PROFILE_FILE: '/dev/null',
    },
    seconds: 3 * HANG_SECONDS + inputs.length,
  });
  if (result.code === 0) return undefined;
  return describe(result.timedOut ? 'ERROR: libFuzzer: timeout' : result.stderr);
}

const sizeOf = (file) => fs.statSync(file).size;

async function minimise(target, engine, failure) {
  const smaller = path.join(scratchFolder(), 'input');
  if (failure.cwe !== 835) await engine.shrink(target, failure.input, smaller);
  const again = fs.existsSync(smaller) && (await reproduce(target, [smaller]));
  return again?.cause === failure.cause ? { ...again, input: smaller } : failure;
}

/** Gives the distinct failures among `inputs`, and how many inputs did not fail a second time. */
export async function triage(target, engine, inputs) {
  const causes = new Map();
  let unrepeated = 0;
  for (const input of [...inputs].sort((a, b) => sizeOf(a) - sizeOf(b)).slice(0, MAX_EXAMINED)) {
    const failure = await reproduce(target, [input]);
    if (!failure) unrepeated++;
    else if (!causes.has(failure.cause)) causes.set(failure.cause, { ...failure, input });
  }
  const failures = [];
  for (const failure of causes.values()) failures.push(await minimise(target, engine, failure));
  return { failures, unrepeated };
}
