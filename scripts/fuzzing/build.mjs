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

/** The distinct words in those values of the ordinary build's CMake cache whose entry matches. */
function cached(entry) {
  const cache = fs.readFileSync(`${plainBuild}/CMakeCache.txt`, 'utf8');
  const lines = cache.matchAll(new RegExp(`^(?:${entry})=(.+)$`, 'gm'));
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

/** Maps each symbol of the project's libraries to the sources that define it, and their needs. */
async function libraryIndex() {
  const sources = new Map();
  for (const entry of JSON.parse(fs.readFileSync(`${plainBuild}/compile_commands.json`, 'utf8'))) {
    const object = path.resolve(entry.directory, / -o (\S+)/.exec(entry.command)[1]);
    if (/\/assay_(?!test|probe_checked)\w+\.dir\//.test(object) && fs.existsSync(object))
      sources.set(object, entry.file);
  }
  const index = new Map();
  for (const [object, { defines, needs }] of await symbolsOf([...sources.keys()])) {
    const unit = { source: sources.get(object), needs };
    for (const symbol of defines) index.set(symbol, [...(index.get(symbol) ?? []), unit]);
  }
  return index;
}

/** The sources that `start` needs. Two programs may each define a name: the nearer one wins. */
function sourcesFor(start, index) {
  const units = new Set([start]);
  for (const { source, needs } of units) {
    const distance = (unit) => path.relative(source, unit.source).split('../').length;
    for (const symbol of needs) {
      const candidates = index.get(symbol.replace(/^__real_/, '')) ?? [];
      if (candidates.length > 0) units.add(candidates.sort((a, b) => distance(a) - distance(b))[0]);
    }
  }
  return [...units].slice(1).map((unit) => unit.source);
}

const ninjaPath = (file) => file.replace(/[$ :]/g, '$$$&');
const ninjaWords = (words) =>
  words.map((word) => `'${word.replaceAll("'", "'\\''").replaceAll('$', '$$$$')}'`).join(' ');

/** A build.ninja in the making, for one engine. */
class Build {
  constructor(engine) {
    const [version] = cached('CMAKE_PROJECT_VERSION:STATIC');
    const flags = [
      ...PROJECT,
      `-DASSAY_VERSION="${version}"`,
      ...cached('[A-Z0-9]+_CFLAGS:INTERNAL'),
    ];
    const compile = (words) => `  command = ${ninjaWords(words)} -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  description = $in`;
    const shared = cached('[\\w-]+:FILEPATH').filter((file) => file.endsWith('.so'));
    const libraries = ninjaWords(['-Wl,--as-needed', ...shared, '-lm']);
    this.folder = path.join(plainBuild, 'fuzz', engine.name);
    this.edges = new Map();
    this.rules = `rule instrument
${compile([engine.compiler, ...flags, ...INSTRUMENTED, ...engine.compileFlags])}
rule plain
${compile(['clang', ...flags, '-O2', '-fPIC'])}
rule link
  command = ${ninjaWords([engine.compiler, ...LINKED])} $in $wraps ${libraries} -o $out
  description = $out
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
      const start = { source: target.home, needs: tables.get(objects[at]).needs };
      const needed = sourcesFor(start, index).map((source) => build.object(source));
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
