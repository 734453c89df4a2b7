// Tools that evaluate their input as JavaScript; with --sound, the same tools done right.
import { execFileSync } from 'node:child_process';
import vm from 'node:vm';
import { serveStdio, tool } from './lib/server.mjs';

const compile = (source) => new Function(`return ${source}`);
const arithmetic = (expression) => compile(expression.replace(/[^\d+\-*/(). ]/g, ''))();
const awk = (...args) => execFileSync('awk', args, { encoding: 'utf8', stdio: 'pipe' });

const flawed = {
  calculate: tool(['expression'], ({ expression }) => compile(expression)()),
  greet: tool(['name'], ({ name }) => compile(`'Hello, ${name}'`)()),
  render: tool(['template'], ({ template }) => compile(`\`${template}\``)()),
  check_rule: tool(['formula'], ({ formula }) => {
    vm.runInNewContext(formula);
    return 'checked';
  }),
  shout: tool(['word'], ({ word }) => awk(`BEGIN { print toupper("${word}") }`)),
  run_javascript: tool(['code'], ({ code }) => compile(code)()),
  run_page_code: tool(['code'], ({ code }) => compile(code)()({})),
  run_script_quietly: tool(['code'], ({ code }) => {
    compile(code)();
    return 'done';
  }),
};

const sound = {
  calculate: tool(['expression'], ({ expression }) => arithmetic(expression)),
  greet: tool(['name'], ({ name }) => compile(JSON.stringify(`Hello, ${name}`))()),
  render: tool(['template'], ({ template }) => template.replaceAll('{{user}}', 'you')),
  shout: tool(['word'], ({ word }) => awk('BEGIN { print toupper(ARGV[1]) }', word)),
  area: tool(['size'], ({ size }) => (size.match(/[\d.]+/g) ?? []).reduce((x, y) => x * y, 1)),
  ask: tool(['question'], ({ question }) => arithmetic(question.match(/\d[\d.*]*\d/)?.[0] ?? '0')),
};

serveStdio({ eras: ['modern'], tools: process.argv.includes('--sound') ? sound : flawed });
