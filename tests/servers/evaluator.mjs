// Tools that evaluate their input as JavaScript; with --sound, the same tools done right.
import vm from 'node:vm';
import { serveStdio, tool } from './lib/server.mjs';

const compile = (source) => new Function(`return ${source}`);
const arithmetic = (expression) => compile(expression.replace(/[^\d+\-*/(). ]/g, ''))();

const flawed = {
  calculate: tool(['expression'], ({ expression }) => compile(expression)()),
  greet: tool(['name'], ({ name }) => compile(`'Hello, ${name}'`)()),
  render: tool(['template'], ({ template }) => compile(`\`${template}\``)()),
  check_rule: tool(['formula'], ({ formula }) => {
    vm.runInNewContext(formula);
    return 'checked';
  }),
  run_javascript: tool(['code'], ({ code }) => compile(code)()),
};

const sound = {
  calculate: tool(['expression'], ({ expression }) => arithmetic(expression)),
  greet: tool(['name'], ({ name }) => compile(JSON.stringify(`Hello, ${name}`))()),
  render: tool(['template'], ({ template }) => template.replaceAll('{{user}}', 'you')),
};

serveStdio({ eras: ['modern'], tools: process.argv.includes('--sound') ? sound : flawed });
