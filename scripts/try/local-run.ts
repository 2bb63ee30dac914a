import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { formatDuration } from '../../domain/format.js';
import { bootstrapScript } from '../../domain/instance/bootstrap.js';
import { type BasicState, isTimed, timers } from '../../domain/instance/lifecycle.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { rateIn, unitWords } from '../../domain/unit.js';
import { newNodeToken } from '../../operations/instance/node-token.js';
import { Container } from '../../sim/container/container.js';
import { LogFolder } from './log-folder.js';
import { NodeStandIn, type Report } from './node-stand-in.js';

export interface LocalRunOptions {
  settings: Settings;
  /** For the commands, on top of the setting. */
  env: Record<string, string>;
  workDir: string | undefined;
  /** How long the worker runs before it is drained. */
  workSeconds: number;
  step(text: string): void;
  output(source: string, line: string): void;
}

/** There is no market, so there is no key, and nothing that the machine could destroy. */
const noMarket = `destroy_self() { :; }
DROVER_OWN_KEY_NAME=DROVER_NODE_TOKEN
machine_name() { printf local; }
check_own_key() { :; }`;

/**
 * The shell around a worker dies of SIGTERM at once, whatever the worker does. With this it first waits for the program
 * that it is running, and ends with that one's status. A trap of the command's own replaces it.
 */
const passOnStatus = `trap 'exit $?' TERM; `;
const statusOfSigterm = 143;

const pollMs = 100;

const overdue: Partial<Record<BasicState, string>> = {
  loading: 'The runner did not start',
  registered: 'params_command did not end',
  params_done: 'bench_command did not end',
  bench_done: 'run_command did not count as started',
  draining: 'run_command did not drain: it ignored SIGTERM, or did not finish its work',
};

/** Takes one machine on this computer from its bootstrap to its drain, and tells what happens. */
export class LocalRun {
  /** Known once it has drained. */
  diedOfSignal = false;
  private readonly node: NodeStandIn;
  private stateDir = '';
  private logs: LogFolder | null = null;
  /** The state whose step is being shown. The runner starts a step before it reports the last. */
  private shown: BasicState = 'loading';
  private sinceMs = performance.now();
  private tasks = { completed: 0, failed: 0 };
  private crashes = 0;
  /** Unset while it goes on. */
  private ending: { failure: string | null } | undefined;

  constructor(private readonly options: LocalRunOptions) {
    const { params_command: params, bench_command: bench, run_command: run, min_rate } = options.settings;
    this.node = new NodeStandIn({
      commands: { params, bench, run: run && passOnStatus + run },
      marketScript: noMarket,
      token: newNodeToken(),
      passMark: min_rate,
      onReport: (path, report) => this.ending ?? this.follow(path, report),
    });
  }

  /** Answers with why it failed, or null once the worker has run and drained. Either way no process is left. */
  async run(): Promise<string | null> {
    const { settings, env, workDir } = this.options;
    await this.node.start();
    const variables = { ...settings.env, ...env, ...this.node.variables };
    const container = new Container(bootstrapScript(settings, noMarket), variables, workDir);
    this.stateDir = container.stateDir;
    this.logs = new LogFolder(join(this.stateDir, 'logs'));
    try {
      container.start();
      while (this.ending === undefined) {
        this.showOutput(false);
        this.watchClock();
        await sleep(pollMs);
      }
      return this.ending.failure;
    } finally {
      await container.remove();
      this.node.close();
    }
  }

  fail(failure: string): void {
    if (this.ending !== undefined) return;
    this.showOutput(true);
    this.ending = { failure };
  }

  private get seconds(): number {
    return (performance.now() - this.sinceMs) / 1000;
  }

  private watchClock(): void {
    const { settings, workSeconds } = this.options;
    if (isTimed(this.shown)) {
      const { timeout } = timers[this.shown];
      if (this.seconds > settings[timeout])
        this.fail(`${overdue[this.shown]} within ${timeout} (${formatDuration(settings[timeout])}).`);
    } else if (this.seconds >= workSeconds) {
      this.node.state = 'draining';
      this.enter(`4. Drain: SIGTERM, and up to drain_timeout (${formatDuration(settings.drain_timeout)}) to end`);
    }
  }

  private follow(path: string, report: Report): void {
    const { settings, step } = this.options;
    const took = formatDuration(this.seconds);
    this.showOutput(path !== '/heartbeat');
    switch (path) {
      case '/register':
        this.enter(`1. Download: params_command${settings.params_command ? '' : ' is not set'}`);
        break;
      case '/param-done':
        if (settings.params_command) step(`   It took ${took}.`);
        this.enter(`2. Benchmark: bench_command${settings.bench_command ? '' : ' is not set'}`);
        break;
      case '/bench-done':
        this.judgeRate(report);
        break;
      case '/running':
        step('   The worker has stayed up, so the machine is running.');
        this.enter();
        break;
      case '/heartbeat':
        this.tasks = report.tasks ?? this.tasks;
        this.judgeCrashes(report);
        break;
      case '/drained':
        this.diedOfSignal = Number(readFileSync(join(this.stateDir, 'saved/RUN_STATUS'), 'utf8')) === statusOfSigterm;
        step(`   The worker ${this.diedOfSignal ? 'died of SIGTERM' : 'drained'} in ${took}. ${this.describeTasks()}`);
        this.ending = { failure: null };
        break;
      case '/failed':
        // A failure is reported ahead of any step that is still owed.
        if (report.step === 'bench' && this.shown === 'registered') {
          this.node.state = 'params_done';
          this.follow('/param-done', {});
        }
        this.fail(stripVTControlCharacters(report.message ?? ''));
    }
  }

  private judgeRate({ rate = 0, measured }: Report): void {
    const { settings, step } = this.options;
    const [result, mark] = [rateIn(settings.unit, rate), `min_rate, ${rateIn(settings.unit, settings.min_rate)}`];
    if (measured && rate < settings.min_rate) {
      this.fail(`The rate, ${result}, is below the pass mark (${mark}). A rented machine would be destroyed.`);
      return;
    }
    step(measured ? `   The rate, ${result}, meets the pass mark (${mark}).` : `   Every machine counts as ${mark}.`);
    this.enter('3. Work: run_command');
  }

  /** The runner itself judges the exits of a worker that is still starting. */
  private judgeCrashes({ crashes = 0 }: Report): void {
    if (this.shown !== 'bench_done' && crashes > this.crashes)
      this.fail('run_command exited by itself after it had started. It must run until SIGTERM.');
    this.crashes = crashes;
  }

  private describeTasks(): string {
    const { completed, failed } = this.tasks;
    const { one, many } = unitWords(this.options.settings.unit);
    return completed + failed === 0
      ? `It counted no ${many} in $DROVER_TASKS.`
      : `It counted ${completed} ${completed === 1 ? one : many} done and ${failed} failed.`;
  }

  private enter(heading?: string): void {
    this.shown = this.node.state;
    this.sinceMs = performance.now();
    if (heading !== undefined) this.options.step(heading);
  }

  private showOutput(isLast: boolean): void {
    if (this.logs === null || this.shown === 'loading') return;
    for (const source of this.logs.sources()) {
      if (this.shown === 'registered' && /^bench(out|daemon)$/.test(source)) continue;
      for (const line of this.logs.newLines(source, isLast)) {
        // Of a progress bar, only the latest state.
        const latest = stripVTControlCharacters(line)
          .split('\r')
          .findLast((part) => part.trim() !== '');
        if (latest !== undefined && !isRetold(source, line)) this.options.output(source, latest);
      }
    }
  }
}

/** The steps' headings say all that the runner does, but for what it says of the worker. */
const isRetold = (source: string, line: string): boolean =>
  source === 'setup' ? /^runner: (?!run_command )/.test(line) : line === '--- benchmark ---';
