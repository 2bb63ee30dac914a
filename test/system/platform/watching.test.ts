import { execFile, execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { raiseAlert } from '../../../operations/alerts/alerts.js';
import { connectAgent } from '../../../scripts/library.js';
import { findOnPath } from '../../../workers/embedded/temporal-cli.js';
import { packageRoot } from '../../../workers/package-files.js';
import { eventually, startFleet, type TestFleet } from '../../support/fleet.js';

let fleet: TestFleet;
beforeAll(async () => {
  fleet = await startFleet({ llm: () => ({ text: 'Nothing to do.' }) });
  await fleet.until(await fleet.launch(), 'running');
});
beforeEach(() => fleet.explainFailure());
afterAll(() => fleet.close());

const scrape = async (): Promise<string> => (await fetch(`${fleet.url}/metrics`)).text();

/** Each sample by its name and labels, without the fleet's label. */
async function samples(): Promise<Record<string, number>> {
  const lines = (await scrape())
    .replace(/,?fleet="\w+"/g, '')
    .replaceAll('{}', '')
    .split('\n');
  return Object.fromEntries(lines.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]));
}

describe('/metrics', () => {
  it('shows the fleet, its stages and what the LLM used', async () => {
    await eventually(async () => expect((await samples()).drover_pending_notifications).toBe(0));
    const now = await samples();
    expect(now).toMatchObject({
      'drover_capacity_proofs_hr{kind="running"}': 100,
      'drover_instances{state="running"}': 1,
      'drover_instances{state="loading"}': 0,
      'drover_down{part="worker"}': 0,
      drover_max_dph: 10,
      drover_pending_notification_age_seconds: 0,
    });
    expect(now.drover_dph).toBeCloseTo(0.5);
    expect(now).not.toHaveProperty('drover_daily_limit_usd');
    const timeline = await fleet.api.timeline((await fleet.api.instances())[0].uuid);
    const [loading, registered] = timeline.filter(({ from_state, to_state }) => from_state !== to_state);
    const seconds = (Date.parse(registered.at) - Date.parse(loading.at)) / 1000;
    expect(now['drover_stage_duration_seconds{stage="loading",stat="median"}']).toBeCloseTo(seconds, 3);
    expect(now['drover_llm_tokens_total{kind="prompt"}']).toBeGreaterThan(100);
    expect(now['drover_llm_seconds_total{kind="answered"}']).toBeGreaterThan(0);
  });

  it('counts an open critical alert behind any number of newer ones', async () => {
    const name = 'drover_open_alerts{severity="critical"}';
    expect((await samples())[name]).toBe(0);
    await raiseAlert(fleet.ctx, { key: 'old', severity: 'critical', message: 'Look.' });
    for (let n = 0; n < 101; n += 1) await raiseAlert(fleet.ctx, { key: `new-${n}`, severity: 'info', message: 'So.' });
    expect((await samples())[name]).toBe(1);
  });

  it("counts Vast's errors, and keeps its counts over a restart", async () => {
    const name = 'drover_vast_errors_total{kind="unavailable"}';
    expect((await samples())[name]).toBe(0);
    const fault = fleet.market.inject('list-502', { times: Number.POSITIVE_INFINITY });
    await eventually(async () => expect((await samples())[name]).toBeGreaterThan(0));
    fault.clear();
    await fleet.stop();
    await fleet.start();
    expect((await samples())[name]).toBeGreaterThan(0);
  });

  it('has every metric that the example rules use, and each one is documented', async () => {
    const namesIn = (text: string): string[] => [...new Set(text.match(/\bdrover_\w+/g))];
    const read = (path: string): string[] => namesIn(readFileSync(join(packageRoot, path), 'utf8'));
    await fleet.api.offers();
    await eventually(async () => {
      expect(namesIn(await scrape())).toEqual(expect.arrayContaining(read('deploy/prometheus/alerts.yaml')));
    });
    expect(read('docs/monitoring.md')).toEqual(expect.arrayContaining(namesIn(await scrape())));
  });

  it.skipIf(!findOnPath('promtool') && !process.env.CI)("passes Prometheus's own lint (needs promtool)", async () => {
    const input = await scrape();
    expect(() => execFileSync('promtool', ['check', 'metrics'], { input })).not.toThrow();
  });
});

describe('drover/client', () => {
  it('lets the example signal a target and read the fleet', async () => {
    const example = join(packageRoot, 'examples/set-target.js');
    const options = { env: fleet.env, cwd: fleet.env.DROVER_DATA_DIR };
    const { stdout } = await promisify(execFile)(process.execPath, [example, '300'], options);
    expect(stdout).toMatch(/The fleet makes 100 at \$0.50\/h.\nC\.\d+ running/);
    await eventually(async () => expect((await fleet.api.config()).target_proofs_hr).toBe(300));
  });

  it('refuses a bad setting before it is sent, and speaks to the agent', async () => {
    const agent = await connectAgent(fleet.env);
    onTestFinished(agent.close);
    await expect(agent.setConfig({ max_dph: 'lots' })).rejects.toThrow('max_dph must be');
    await agent.say('Prefer Europe.');
    await agent.runNow();
    await eventually(async () => {
      expect((await fleet.notifications()).map(({ text }) => text)).toContain('[Operator] Prefer Europe.');
      expect((await agent.status()).last_run).not.toBeNull();
    });
  });
});
