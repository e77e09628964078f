// Reports on a suite. It is either started, to run code and its tests, or loaded before a file of `node --test`.
'use strict';
const { writeSync, unlinkSync } = require('fs');
const { inspect } = require('util');
const Module = require('module');
const assert = require('assert');

// The code under test shares these with the tests.
Object.freeze(assert.strict);
Object.freeze(assert);

function say(...fields) {
  const oneLine = (field) => String(field).slice(0, 200).replaceAll('\n', '\\n').replaceAll('\t', '\\t');
  const line = `\nNONCE\t${fields.map(oneLine).join('\t')}\n`;
  for (;;) {
    try {
      return writeSync(1, line);
    } catch (error) {
      // Node makes a pipe non-blocking once the code has printed to it.
      if (error.code !== 'EAGAIN') throw error;
    }
  }
}

const shown = (value) => inspect(value, { breakLength: Infinity, compact: true, depth: 4 });

// The result, the actual and the expected value of a check that `error` ended.
function failure(error) {
  if (error?.code !== 'ERR_ASSERTION') return ['0', described(error)];
  const compares = ['==', 'strictEqual', 'deepEqual', 'deepStrictEqual'].includes(error.operator);
  return compares ? ['0', shown(error.actual), shown(error.expected)] : ['0', error.message];
}

// The end is reported only if the tests have returned and nothing was left to wait for.
let hasReturned = false;
let isDrained = false;
let atEnd = () => {};
process.on('beforeExit', () => (isDrained = true));
process.on('exit', (status) => {
  if (hasReturned && isDrained) {
    atEnd();
    say('end', status);
  }
});

// Of the assertion that is running: whether a `console.assert` has failed. Undefined outside any.
let hasFailed;
let hasFailedOutside = false;
function consoleAssert(holds) {
  if (holds) return;
  if (hasFailed !== undefined) {
    hasFailed = true;
  } else if (!hasFailedOutside) {
    hasFailedOutside = true;
    say('test', 'console.assert', '0');
  }
}
Object.defineProperty(console, 'assert', { value: consoleAssert, writable: false, configurable: false });

// A handler of the code's own must not hide a failed assertion.
const described = (error) => (error instanceof Error ? error : shown(error));
process.on('uncaughtExceptionMonitor', (error) => say('error', described(error)));

// For each assertion: 1 if it has held, 2 if it has failed. One in a loop is reported once for each.
const seen = [];
function note(number, result) {
  const state = result[0] === '1' ? 1 : 2;
  if (!(seen[number] >= state)) say('site', number, ...result);
  seen[number] = Math.max(state, seen[number] ?? 0);
}

// Where the tests may be waiting for what an assertion throws, it is thrown on, and is no failure yet.
function site(number, isThrownOn, assertion) {
  if (hasFailed !== undefined) return assertion();
  hasFailed = false;
  try {
    assertion();
    note(number, [hasFailed ? '0' : '1']);
  } catch (error) {
    if (isThrownOn || error?.code === 'MODULE_NOT_FOUND') throw error;
    note(number, failure(error));
  } finally {
    hasFailed = undefined;
  }
}

// For an assertion whose arguments are awaited. The report is incomplete if they never arrive.
async function waitingSite(number, isThrownOn, target, values) {
  say('open');
  try {
    const all = await values();
    site(number, isThrownOn, () => target(...all));
  } finally {
    say('test', '', 'skipped');
  }
}

function runCode({ path, source, isModule }) {
  unlinkSync(__filename);
  const file = require('path').resolve(path);
  const ownConsole = console;
  const end = process.exit.bind(process);
  const harness = {
    site,
    waitingSite,
    exit(status) {
      say('end', status ?? process.exitCode ?? 0);
      end(status);
    },
    run(tests) {
      tests(ownConsole, assert, Module.createRequire(file))().then(
        () => (hasReturned = true),
        (error) => {
          writeSync(2, `${inspect(error)}\n`);
          say('error', described(error));
          end(1);
        },
      );
    },
  };
  Object.defineProperty(globalThis, 'HARNESS', { value: Object.freeze(harness) });
  if (isModule) {
    import(require('url').pathToFileURL(file));
    return;
  }
  const code = new Module(file);
  Object.assign(code, { filename: file, paths: Module._nodeModulePaths(code.path) });
  require.cache[file] = code;
  code._compile(source, file);
  code.loaded = true;
}

// A file that defines no test is one test itself, as it is for `node --test`.
function watchTestFile() {
  const file = require('path').relative('.', process.argv[1]);
  hasReturned = true;
  atEnd = () => say('test', file, process.exitCode ? '0' : '1');
  module.exports = async function* reporter(events) {
    const names = [];
    let lastNesting = 0;
    for await (const { type, data } of events) {
      if (type === 'test:start') names.splice(data.nesting, Infinity, data.name);
      if (type !== 'test:pass' && type !== 'test:fail') continue;
      atEnd = () => {};
      const error = data.details?.error;
      const isGroup = lastNesting > data.nesting || data.details?.type === 'suite';
      lastNesting = data.nesting;
      if (data.skip || data.todo || (isGroup && (!error || error.failureType === 'subtestsFailed'))) continue;
      const [result, actual, expected] = error ? failure(error.cause ?? error) : ['1', ''];
      say('test', [file, ...names.slice(0, data.nesting), data.name].join(' > '), result, actual, expected ?? '');
    }
  };
}

const job = JOB;
if (job) runCode(job);
else watchTestFile();
