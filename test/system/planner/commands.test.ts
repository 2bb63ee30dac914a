import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, it, onTestFinished } from 'vitest';
import { offerRow } from '../../../sim/vast/index.js';
import { packageRoot } from '../../../workers/package-files.js';
import { runDrover } from '../../support/drover-process.js';
import { operationsForTest } from '../../support/operations.js';
import { aSnapshot, offersOf } from '../../support/planning.js';
import { tempDir } from '../../support/temp-dir.js';
import { serveOperations } from '../../support/without-worker.js';

/** `ask` waits for the answer to one line before the next is sent, as a program that drives the planner does. */
function startPlanner(): { ask(line: string): Promise<Record<string, unknown>>; end(): Promise<unknown> } {
  const child = spawn(process.execPath, [join(packageRoot, 'bin/drover.js'), 'plan', '--stdin'], { env: {} });
  onTestFinished(() => void child.kill());
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async ask(line) {
      child.stdin.write(`${line}\r\n`);
      return JSON.parse((await answers.next()).value);
    },
    async end() {
      child.stdin.end();
      return (await once(child, 'close'))[0];
    },
  };
}

describe('drover plan --stdin', () => {
  const snapshot = aSnapshot({ target_proofs_hr: 50 }, { offers: offersOf(2, { inet_down_mbps: 200 }) });
  const withConfig = (config: object): string =>
    JSON.stringify({ ...snapshot, config: { ...snapshot.config, ...config } });

  it('answers each line at once, reads settings as they are typed, and ignores what it does not need', async () => {
    const planner = startPlanner();
    expect(await planner.ask(`\ufeff${JSON.stringify({ ...snapshot, extra: 1, demand: null })}`)).toMatchObject({
      goal_proofs_hr: 50,
      launch: [],
    });
    const typed = withConfig({ params_timeout: '4h', max_dph: '2', offer_filter: '???', image: 7 });
    expect(await planner.ask(`\n${typed}`)).toMatchObject({ launch: [{ offer_id: 9001 }] });
    expect(await planner.end()).toBe(0);
  });

  it('answers a bad line with its cause, goes on, and fails at the end', async () => {
    const planner = startPlanner();
    const errorFor = async (line: string): Promise<unknown> => (await planner.ask(line)).error;
    expect(await errorFor('{')).toMatch(/^Line 1: It is not JSON/);
    expect(await errorFor(JSON.stringify({ ...snapshot, offers: [{ ...snapshot.offers[0], dph: -1 }] }))).toMatch(
      /^Line 2: offers\[0\]\.dph must be a number from 0/,
    );
    expect(await errorFor(withConfig({ max_dhp: 1 }))).toMatch(/no setting "max_dhp".*max_dph/);
    expect(await errorFor('x'.repeat(33e6))).toMatch(/over the limit of 32 MB/);
    expect(await planner.ask(withConfig({}))).toMatchObject({ goal_proofs_hr: 50 });
    expect(await planner.end()).toBe(1);
  });

  it("takes a running drover's snapshot", async () => {
    const ops = await operationsForTest({ settings: { target_proofs_hr: 180 } });
    await ops.run(1);
    const live = await (await serveOperations(ops)).api.snapshot();
    expect(live).toMatchObject({ instances: [{ vast_id: ops.market.live()[0].id }], host_rates: [{ machine_id: 1 }] });
    const expected = { goal_proofs_hr: 180, running_proofs_hr: 100, launch: [{ offer_id: 2 }] };
    expect(await startPlanner().ask(JSON.stringify(live))).toMatchObject(expected);
  });
});

describe('drover backtest', () => {
  const hours = Array.from({ length: 12 }, (_, hour) => `31.01.2026 ${hour + 10}:00;100,5`);
  const files = {
    'fleet.yaml': 'scaling: demand\ntarget_proofs_hr: 400\nmax_dph: 3\noffer_filter: dph<0.6\n',
    'offers.json': JSON.stringify({
      offers: [0.3, 0.4, 0.5, 0.5, 0.9].map((dph, index) => offerRow({ id: index + 1, dph })),
    }),
    'demand.csv': Buffer.from(`\ufeff${['Zeit;Aufgaben', ...hours].join('\r\n')}`, 'utf16le'),
  };

  it("plays the operator's own files, shows progress and a table, and writes the report", async () => {
    const dir = tempDir(files);
    const own = ['--config', 'fleet.yaml', '--offers', 'offers.json', '--demand', 'demand.csv'];
    const { code, stdout, stderr } = await runDrover(['backtest', ...own, '--seeds', '1'], { DROVER_DATA_DIR: dir });
    expect(stderr).toContain('[1/1] own, seed 1001');
    expect(stdout).toContain('1206 tasks in 12h, with a ceiling of 400 proofs/h, within $3.00/h, on 4 saved offers');
    expect(stdout).toMatch(/^drover +\d+\.\d\d +[\d.]+%/m);
    expect(readFileSync(join(dir, 'drover-backtest.html'), 'utf8')).toContain('<polyline class="planner"');
    expect(code).toBe(0);
  });

  it('gives the range over several markets', async () => {
    const args = ['backtest', '--config', 'fleet.yaml', '--demand', 'demand.csv', '--market', 'thin,gpu-bound'];
    const { stdout, stderr } = await runDrover(args, { DROVER_DATA_DIR: tempDir(files) });
    expect(stderr).toContain('[2/2] own in gpu-bound, seed 1001');
    expect(stdout).toMatch(/^thin +\d.*\ngpu-bound +\d.*\s+.*Over 2 markets it is [\d.]+× to [\d.]+×/m);
  });

  it.each([
    [['--scenario', 'dailly'], /no scenario "dailly".*daily/],
    [['--config', 'fleet.yaml'], /Give the demand with --demand/],
    [['--report', 'missing/report.html'], /Cannot write the report/],
  ])('refuses %j before it plays anything', async (args, stderr) => {
    const ending = await runDrover(['backtest', ...args], { DROVER_DATA_DIR: tempDir(files) });
    expect(ending).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(stderr) });
  });
});
