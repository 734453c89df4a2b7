// Builds fuzz targets for an engine. Of the project, only the sources that a target links are
// compiled: the symbols of the ordinary build tell which those are.
import fs from 'node:fs';
import path from 'node:path';
import { output, plainBuild, root, scratchFolder } from './support.mjs';

// Not position-independent: older sanitizer runtimes crash at random under wide address
// randomisation. The profile counters give line coverage with no second build.
const INSTRUMENTED = [
  '-O1',
  '-g',
  '-fno-omit-frame-pointer',
  '-fsanitize=address,undefined',
  '-fno-sanitize-recover=all',
  '-fprofile-instr-generate',
  '-fcoverage-mapping',
];
const LINKED = [...INSTRUMENTED, '-fsanitize=fuzzer', '-no-pie'];
const PROJECT = ['-std=gnu17', '-D_GNU_SOURCE', `-I${root}`, `-I${plainBuild}/generated`];
const QUIET = { AFL_QUIET: '1' };

/** The flags that pkg-config gave the ordinary build. */
function packageFlags(kind) {
  const cache = fs.readFileSync(`${plainBuild}/CMakeCache.txt`, 'utf8');
  const lines = cache.matchAll(new RegExp(`^[A-Z0-9]+_${kind}:INTERNAL=(.+)$`, 'gm'));
  return [...new Set([...lines].flatMap((line) => line[1].split(';')))];
}

/** For each object file, the symbols that it defines and those that it needs. */
async function symbolsOf(objects) {
  const tables = new Map(objects.map((object) => [object, { defines: [], needs: [] }]));
  const listing = await output('nm', ['--extern-only', '--portability', '-A', ...objects]);
  for (const [, object, symbol, type] of listing.matchAll(/^(.*): (\S+) (\w)/gm))
    tables.get(object)[type === 'U' ? 'needs' : 'defines'].push(symbol);
  return tables;
}

/** Maps each symbol of the project's libraries to its source, and to what that source needs. */
async function libraryIndex() {
  const sources = new Map();
  for (const entry of JSON.parse(fs.readFileSync(`${plainBuild}/compile_commands.json`, 'utf8'))) {
    const object = path.resolve(entry.directory, / -o (\S+)/.exec(entry.command)[1]);
    if (/\/assay_(?!test|probe_checked)\w+\.dir\//.test(object) && fs.existsSync(object))
      sources.set(object, entry.file);
  }
  const index = new Map();
  for (const [object, { defines, needs }] of await symbolsOf([...sources.keys()]))
    for (const symbol of defines) index.set(symbol, { source: sources.get(object), needs });
  return index;
}

function sourcesFor(symbols, index) {
  const wanted = new Set(symbols.map((symbol) => symbol.replace(/^__real_/, '')));
  for (const symbol of wanted) for (const need of index.get(symbol)?.needs ?? []) wanted.add(need);
  return [...new Set([...wanted].flatMap((symbol) => index.get(symbol)?.source ?? []))];
}

const ninjaPath = (file) => file.replace(/[$ :]/g, '$$$&');
const ninjaWords = (words) =>
  words.map((word) => `'${word.replaceAll("'", "'\\''").replaceAll('$', '$$$$')}'`).join(' ');

/** A build.ninja in the making, for one engine. */
class Build {
  constructor(engine) {
    const version = /VERSION:STATIC=(.*)/.exec(fs.readFileSync(`${plainBuild}/CMakeCache.txt`))[1];
    const flags = [...PROJECT, `-DASSAY_VERSION="${version}"`, ...packageFlags('CFLAGS')];
    const compile = (words) => `  command = ${ninjaWords(words)} -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  description = $in`;
    const libraries = ninjaWords(['-Wl,--as-needed', ...packageFlags('LDFLAGS'), '-lm']);
    this.folder = path.join(plainBuild, 'fuzz', engine.name);
    this.edges = new Map();
    this.rules = `rule instrument
${compile([engine.compiler, ...flags, ...INSTRUMENTED, ...engine.compileFlags])}
rule plain
${compile(['clang', ...flags, '-O2', '-fPIC'])}
rule link
  command = ${ninjaWords([engine.compiler, ...LINKED])} $in $wraps ${libraries} -o $out
rule share
  command = clang -shared $in ${libraries} -o $out
`;
  }

  edge(rule, product, inputs, variables = '') {
    const file = path.join(this.folder, product);
    const line = `build ${ninjaPath(file)}: ${rule} ${inputs.map(ninjaPath).join(' ')}\n`;
    this.edges.set(file, line + variables);
    return file;
  }

  object(source, rule = 'instrument') {
    return this.edge(rule, `objects/${path.relative(root, source).replaceAll('..', '_')}.o`, [
      source,
    ]);
  }

  async make() {
    fs.mkdirSync(this.folder, { recursive: true });
    fs.writeFileSync(`${this.folder}/build.ninja`, this.rules + [...this.edges.values()].join(''));
    await output('ninja', ['-C', this.folder], { env: QUIET });
  }
}

async function buildUsers(target, engine, mutator) {
  const words = [target.source, ...target.compilerArguments];
  const isCpp = words.some((word) => /\.(cc|cpp|cxx)$/.test(word));
  const program = path.join(scratchFolder(), target.name);
  await output(
    `${engine.compiler}${isCpp ? '++' : ''}`,
    [...LINKED, `-I${root}`, ...words, ...mutator, '-o', program],
    { env: QUIET, cwd: process.cwd() },
  );
  return program;
}

/** Gives each target its `program`, and for AFL++ the `mutator` library if it takes JSON. */
export async function buildTargets(targets, engine) {
  const build = new Build(engine);
  const mutator = ['mutate_json', `mutator_${engine.name}`].map((name) =>
    build.object(`${root}/fuzzers/support/${name}.c`, 'plain'),
  );
  const library = engine.loadsMutator && build.edge('share', 'mutator.so', mutator);
  const linkedMutator = (target) => (target.takesJson && !library ? mutator : []);
  const ours = targets.filter((target) => target.ours);
  const objects = ours.map((target) => build.object(target.source));
  await build.make();

  if (ours.length > 0) {
    const [index, tables] = await Promise.all([libraryIndex(), symbolsOf(objects)]);
    ours.forEach((target, at) => {
      const needed = sourcesFor(tables.get(objects[at]).needs, index).map((s) => build.object(s));
      const wraps = target.wrapped.map((name) => `-Wl,--wrap=${name}`).join(' ');
      const inputs = [objects[at], ...needed, ...linkedMutator(target)];
      target.program = build.edge('link', `bin/${target.name}`, inputs, `  wraps = ${wraps}\n`);
    });
    await build.make();
  }
  for (const target of targets) {
    const extra = linkedMutator(target).length > 0 ? [...mutator, '-ljansson'] : [];
    target.program ??= await buildUsers(target, engine, extra);
    target.mutator = target.takesJson && library;
  }
}
