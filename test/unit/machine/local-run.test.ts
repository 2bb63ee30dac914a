import { describe, it } from 'vitest';
import { defaultSettings, type Settings } from '../../../domain/schemas/settings/index.js';
import { LocalRun } from '../../../scripts/try/local-run.js';

async function tried(changes: Partial<Settings>, workSeconds = 0) {
  const shown: string[] = [];
  const failure = await new LocalRun({
    settings: { ...defaultSettings, run_command: 'sleep 600', env: { DROVER_START_SECONDS: '0' }, ...changes },
    env: {},
    workDir: undefined,
    workSeconds,
    step: (text) => shown.push(text.trim()),
    output: (source, line) => shown.push(`${source}| ${line}`),
  }).run();
  return { failure, shown: shown.join('\n') };
}

describe.concurrent('a run on this computer', () => {
  it('shows each step before its output, the rate against the pass mark, and the drain', async ({ expect }) => {
    const { failure, shown } = await tried({
      unit: 'clip',
      // With 0, the worker may have only a quarter of a second to print before it counts as running.
      env: { DROVER_START_SECONDS: '2' },
      params_command: String.raw`mkdir bin state; printf '1%%\r\033[1m100%%\033[0m\n'; apt-get install -y ffmpeg`,
      bench_command: 'echo 45.5',
      run_command: `trap 'echo done >>"$DROVER_TASKS"; printf bye; exit' TERM; echo up; sleep 600 & wait`,
    });
    expect(failure).toBeNull();
    expect(shown.split('\n')).toEqual([
      '1. Download: params_command',
      'setup| 100%',
      'setup| apt-get is skipped: drover installs nothing on this computer',
      expect.stringMatching(/^It took/),
      '2. Benchmark: bench_command',
      'benchout| 45.5',
      'The rate, 45.5 clips/h, meets the pass mark (min_rate, 30 clips/h).',
      '3. Work: run_command',
      'run| up',
      expect.stringContaining('the machine is running'),
      expect.stringMatching(/^4. Drain/),
      'run| bye',
      expect.stringMatching(/^The worker drained in .* 1 clip done and 0 failed/),
    ]);
  });

  it.for<[string, Partial<Settings>, RegExp]>([
    ['a failed download', { params_command: 'echo no such file; exit 22' }, /params_command exited with 22: no such/],
    ['a rate under the mark', { bench_command: 'echo 29' }, /29 proofs\/h, is below .*min_rate, 30/],
    ['a download that hangs', { params_command: 'sleep 600', params_timeout: 1 }, /within params_timeout \(1s\)/],
    ['a worker that exits at once', { run_command: 'echo no GPU', env: {} }, /exited 3 times at its start.*no GPU/],
    ['a deaf worker', { run_command: "trap '' TERM; sleep 600", drain_timeout: 2 }, /ignored SIGTERM.*drain_timeout/],
  ])('fails on %s, and names it', async ([, settings, cause], { expect }) => {
    expect((await tried(settings)).failure).toMatch(cause);
  });

  const careful = `bash -c 'trap "exit 0" TERM; sleep 600 & wait'`;
  it.for([
    ['sleep 600', 'died of SIGTERM'],
    ['exec sleep 600', 'died of SIGTERM'],
    [`${careful}\necho too late`, 'drained'],
  ])('says that the worker %j %s', async ([run_command, ending], { expect }) => {
    const { failure, shown } = await tried({ run_command });
    expect([failure, shown.split('\n').at(-1)]).toEqual([null, expect.stringContaining(`The worker ${ending} in`)]);
    expect(shown).not.toContain('too late');
  });

  it('fails on a benchmark with no rate, and shows all that it printed', async ({ expect }) => {
    const { failure, shown } = await tried({ bench_command: 'echo fast; echo very' });
    expect(failure).toContain('printed neither a number');
    expect(shown).toContain('2. Benchmark: bench_command\nbenchout| fast\nbenchout| very');
  });

  it('fails on a worker that exits after it has started', async ({ expect }) => {
    const run_command = 'until [ -s "$DROVER_STATE_DIR/saved/IN_SERVICE" ]; do sleep 0.2; done';
    expect((await tried({ run_command }, 600)).failure).toContain('exited by itself');
  });

  it('keeps up with a flood of output, and shows its end', async ({ expect }) => {
    const { shown } = await tried({ params_command: 'yes flood | head -c 9000000 >f; cat f; echo end; exit 1' });
    expect(shown).toMatch(/skipped \d+ bytes.*setup\| end$/s);
  });
});
