// The two engines. `fuzz` runs one instance and gives {executions, corpus, failures}: the folder of
// the inputs that it kept, and the files of those that failed. `shrink` tries to write a smaller
// input that also fails.
import fs from 'node:fs';
import path from 'node:path';
import { filesIn, lastLines, run, scratchFolder } from './support.mjs';

export const HANG_SECONDS = 10;
const MAX_INPUT = 16384;
const SHRINK_SECONDS = 20;
// libFuzzer ends at a failure. It is started again this often, to find other ones.
const RESTARTS = 4;
// An engine that outstays its time by this much is stuck.
const OVERTIME_SECONDS = 120;

const NO_PROFILE = { LLVM_PROFILE_FILE: '/dev/null' };
const when = (condition, ...words) => (condition ? words : []);
const deadline = ({ seconds }) => seconds && seconds + OVERTIME_SECONDS;

const libfuzzer = {
  name: 'libfuzzer',
  compiler: 'clang',
  compileFlags: ['-fsanitize=fuzzer-no-link'],
  env: { ...NO_PROFILE, ASAN_OPTIONS: 'symbolize=0', UBSAN_OPTIONS: 'symbolize=0' },

  async fuzz(target, seeds, budget) {
    const [corpus, failures] = [scratchFolder(), scratchFolder()];
    const end = Date.now() + budget.seconds * 1000;
    let executions = 0;
    for (let start = 0; start <= RESTARTS; start++) {
      const before = filesIn(failures).length;
      const result = await run(
        target.program,
        [
          ...when(budget.seconds, `-max_total_time=${Math.ceil((end - Date.now()) / 1000)}`),
          ...when(budget.runs, `-runs=${budget.runs - executions}`),
          ...when(target.dictionary, `-dict=${target.dictionary}`),
          ...[`-seed=${budget.seed + start}`, `-max_len=${MAX_INPUT}`, `-timeout=${HANG_SECONDS}`],
          ...['-print_final_stats=1', '-verbosity=0', `-artifact_prefix=${failures}/`],
          ...['-report_slow_units=3600', '-len_control=100', corpus, seeds],
        ],
        { env: this.env, seconds: deadline(budget) },
      );
      executions += Number(/number_of_executed_units: *(\d+)/.exec(result.stderr)?.[1] ?? 0);
      if (result.code !== 0 && filesIn(failures).length === 0) throw new Error(lastLines(result));
      const spent =
        (budget.seconds && Date.now() >= end) || executions >= (budget.runs || Infinity);
      if (filesIn(failures).length === before || spent || budget.stopAtFailure) break;
    }
    return { executions, corpus, failures: filesIn(failures) };
  },

  shrink(target, input, smaller) {
    const args = ['-minimize_crash=1', '-runs=4000', '-seed=1', `-exact_artifact_path=${smaller}`];
    return run(target.program, [...args, input], { env: this.env, seconds: SHRINK_SECONDS });
  },
};

const afl = {
  name: 'afl',
  compiler: 'afl-clang-fast',
  compileFlags: [],
  loadsMutator: true,
  env: {
    ...NO_PROFILE,
    ASAN_OPTIONS: 'abort_on_error=1:symbolize=0:detect_leaks=0',
    UBSAN_OPTIONS: 'abort_on_error=1:symbolize=0',
    // So that it starts on any machine, with no change to the system's settings.
    AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES: '1',
    AFL_SKIP_CPUFREQ: '1',
    AFL_NO_AFFINITY: '1',
    AFL_NO_UI: '1',
    AFL_FORKSRV_INIT_TMOUT: '60000',
  },

  async fuzz(target, seeds, budget) {
    const folder = scratchFolder();
    const result = await run(
      'afl-fuzz',
      [
        ...when(budget.seconds, '-V', budget.seconds),
        ...when(budget.runs, '-E', budget.runs),
        ...when(target.dictionary, '-x', target.dictionary),
        ...['-s', budget.seed, '-G', MAX_INPUT, '-t', HANG_SECONDS * 1000],
        ...['-i', seeds, '-o', folder, '--', target.program],
      ],
      {
        env: {
          ...this.env,
          ...(target.mutator && { AFL_CUSTOM_MUTATOR_LIBRARY: target.mutator }),
          ...(budget.stopAtFailure && { AFL_BENCH_UNTIL_CRASH: '1' }),
        },
        seconds: deadline(budget),
      },
    );
    if (result.code !== 0) throw new Error(lastLines(result));
    const found = (name) => path.join(folder, 'default', name);
    return {
      executions: Number(/execs_done *: (\d+)/.exec(fs.readFileSync(found('fuzzer_stats')))[1]),
      corpus: found('queue'),
      failures: [...filesIn(found('crashes')), ...filesIn(found('hangs'))].filter(
        (file) => !file.endsWith('README.txt'),
      ),
    };
  },

  shrink(target, input, smaller) {
    const args = ['-t', HANG_SECONDS * 1000, '-i', input, '-o', smaller, '--', target.program];
    return run('afl-tmin', args, { env: this.env, seconds: SHRINK_SECONDS });
  },
};

export const engines = { libfuzzer, afl };
