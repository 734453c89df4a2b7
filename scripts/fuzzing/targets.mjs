// Finds fuzz targets: ours by name, and a user's own by path.
import fs from 'node:fs';
import path from 'node:path';
import { filesIn, root, UsageError } from './support.mjs';

const home = path.join(root, 'fuzzers');

const namesIn = (folder) =>
  filesIn(folder)
    .filter((file) => file.endsWith('.c'))
    .map((file) => path.basename(file, '.c'));

export const soundNames = () => namesIn(home);
export const flawedNames = () => namesIn(`${home}/flawed`).map((name) => `flawed/${name}`);

const allMatches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const ifPresent = (file) => (fs.existsSync(file) ? file : undefined);

/** What follows "NAME:" in a target's comment, up to the next such line or the comment's end. */
const directive = (text, name) =>
  new RegExp(`\\* ${name}:([\\s\\S]*?)(?=\\* [A-Z]\\w+:|\\*/)`).exec(text)?.[1] ?? '';

/** The sources whose coverage counts: the files and folders after "Parser:" in a comment, or else
 * those whose headers the target includes. */
function parserFiles(text) {
  const listed = directive(text, 'Parser');
  const headers = allMatches(text, /^#include "((?!fuzzers\/).*)\.h"/gm).map((stem) => `${stem}.c`);
  return (listed.match(/[\w-]+\/[\w/-]*(?:\.c)?/g) ?? headers)
    .map((name) => path.join(root, name))
    .flatMap((name) => (name.endsWith('/') ? filesIn(name) : (ifPresent(name) ?? [])))
    .filter((file) => file.endsWith('.c'));
}

/** A flawed parser includes a sound target, and replaces one function that the target calls. */
function ourTarget(name) {
  const source = `${home}/${name}.c`;
  const text = fs.readFileSync(source, 'utf8');
  const sound = /^#include "fuzzers\/(\w+)\.c"/m.exec(text)?.[1];
  const parser = parserFiles(sound ? fs.readFileSync(`${home}/${sound}.c`, 'utf8') : text);
  return {
    name,
    source,
    ours: true,
    home: parser[0] ?? source,
    corpus: sound ? `${home}/flawed/seeds/${path.basename(name)}` : `${home}/corpus/${name}`,
    dictionary: ifPresent(`${home}/dict/${sound ?? name}.dict`),
    wrapped: allMatches(text, /FLAW_REPLACES\((\w+)/g),
    covered: sound ? [source] : parser,
    // The functions of those files that are no part of the parser.
    except: directive(text, 'Except').match(/\w+/g),
  };
}

function usersTarget(file, compilerArguments) {
  const { dir, name, ext } = path.parse(path.resolve(file));
  const isSource = /^\.(c|cc|cpp|cxx)$/.test(ext);
  return {
    name,
    [isSource ? 'source' : 'program']: path.resolve(file),
    compilerArguments,
    corpus: `${dir}/corpus/${name}`,
    dictionary: ifPresent(`${dir}/dict/${name}.dict`) ?? ifPresent(`${dir}/${name}.dict`),
  };
}

function isJson(file) {
  return /[{[]\s*"/.test(fs.readFileSync(file, 'latin1'));
}

/** The targets that the words name, all sound ones if there is none. */
export function findTargets(words, { corpus, dict, compilerArguments }) {
  const known = [...soundNames(), ...flawedNames()];
  const chosen = words.flatMap((word) => (word === 'flawed' ? flawedNames() : word));
  for (const given of [corpus, dict])
    if (given && !fs.existsSync(given)) throw new UsageError(`${given} does not exist`);

  return [...new Set(chosen.length ? chosen : soundNames())].map((word) => {
    const ours = known.find((name) => name === word || `${home}/${name}.c` === path.resolve(word));
    if (!ours && !fs.statSync(word, { throwIfNoEntry: false })?.isFile())
      throw new UsageError(`"${word}" is no file and no target. The targets: ${known.join(', ')}`);
    const target = ours ? ourTarget(ours) : usersTarget(word, compilerArguments);
    const seeds = filesIn(path.resolve(corpus ?? target.corpus));
    return {
      ...target,
      word,
      seeds,
      dictionary: dict ? path.resolve(dict) : target.dictionary,
      takesJson: seeds.some(isJson),
    };
  });
}
