import { randomUUID } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { adoptLost } from '../../../operations/takeover/adopt.js';
import { quoteTrial } from '../../../operations/trial/start.js';
import { gpuType } from '../../../sim/runpod/index.js';
import { outputOf, runCommand } from '../../support/command-line.js';
import { fleetForTest, plainPod } from '../../support/fleet.js';
import { type OperationsOptions, operationsForTest } from '../../support/operations.js';
import { serveOperations } from '../../support/without-worker.js';

async function onBoth(options: OperationsOptions = {}) {
  const ops = await operationsForTest({ runPod: {}, settings: { markets: 'vast,runpod' }, ...options });
  const { url, api } = await serveOperations(ops);
  return { ops, url, api, drover: (...args: string[]) => outputOf(url, ...args) };
}

describe('drover offers', () => {
  it('names each market, the terms that it cannot judge, and no assumed link speed', async () => {
    const { drover } = await onBoth();
    const shown = await drover('offers', '--limit', '50');
    expect(shown).toMatch(/\n1 +Vast /);
    expect(shown).toMatch(new RegExp(`\n${plainPod} +RunPod .* 256 +32 +- +- `));
    expect(shown).toMatch(/RunPod cannot judge these terms.*inet_down>100/);
  });

  it("shows one market's offers while the other fails or has none, and fails only when both do", async () => {
    const { ops, url, drover } = await onBoth();
    ops.runPod.setStock([gpuType({ ramGb: 256, cores: 32, dph: 2 })]);
    expect(await drover('offers')).toMatch(/20 offers.*\nRunPod: .* excludes every offer/);
    ops.runPod.inject('bad-key', { times: Infinity });
    expect(await drover('offers')).toMatch(/20 offers.*\nRunPod: .*RUNPOD_API_KEY/);
    ops.market.inject('bad-key', { times: Infinity });
    expect((await runCommand(url, 'offers')).failed).toBe(true);
  });

  it('leaves out a market that is not in use, unless there is no other key', async () => {
    const unused = await onBoth({ settings: {} });
    expect(await unused.api.offers()).toMatchObject({ total: 20, markets: [{ market: 'vast', problem: null }] });
    const alone = await onBoth({ settings: {}, env: { VAST_API_KEY: '' } });
    expect(await alone.drover('offers')).toMatch(/1 offer,.*config set markets=runpod.*VAST_API_KEY is not set/s);
  });
});

describe('a host whose id is text', () => {
  it('is banned, listed and unbanned by the id that drover shows', async () => {
    const { ops, url, api, drover } = await onBoth();
    const pod = await ops.run(plainPod);
    await drover('ban', plainPod, 'slow');
    expect([await ops.states([pod]), await api.badHosts()]).toMatchObject([['draining'], [{ machine_id: plainPod }]]);
    expect(await drover('hosts')).toMatch(new RegExp(`${plainPod} .*banned: slow`));
    expect((await runCommand(url, 'ban', 'vast:x')).stderr).toContain('No market has a host "vast:x"');
    await drover('unban', plainPod);
    expect(await api.badHosts()).toEqual([]);
  });
});

describe('drover adopt', () => {
  it('takes pods without renaming them, whatever Vast does, and changes nothing when repeated', async () => {
    const { ops, api } = await onBoth({ settings: { markets: 'vast,runpod', target_proofs_hr: 1000 } });
    const label = () => `drover:${ops.ctx.fleet}:lost:${randomUUID()}`;
    const [pod, machine] = [ops.runPod.addForeign({ label: label() }), ops.market.addForeign({ label: label() })];
    ops.market.inject('bad-key', { times: Infinity });
    expect(await adoptLost(ops.ctx, false)).toMatchObject({
      machines: [{ label: `R.${pod.id}`, outcome: 'adopted' }],
      warnings: [expect.stringContaining('Vast was not looked at')],
    });
    ops.market.clearFaults();
    await adoptLost(ops.ctx, false);
    expect(machine.label).toContain(ops.ctx.installation);

    await ops.set({ autonomy: 'auto' });
    expect((await adoptLost(ops.ctx, false)).machines).toMatchObject([{ outcome: 'known' }]);
    expect([(await api.config()).autonomy, ops.runPod.requests('update')]).toEqual(['auto', 0]);
  });

  it('fails for a market that gives no listing only if that one is in use', async () => {
    const { ops } = await onBoth();
    ops.runPod.inject('bad-key', { times: Infinity });
    await expect(adoptLost(ops.ctx, true)).rejects.toThrow('RUNPOD_API_KEY');
    await ops.set({ markets: 'vast' });
    expect((await adoptLost(ops.ctx, true)).warnings).toHaveLength(1);
  });
});

describe("a trial's quote", () => {
  it('is for the market that is asked for, also where the fleet has a pod of that type', async () => {
    const { ops } = await onBoth();
    await ops.run(plainPod);
    expect(await quoteTrial(ops.ctx)).toMatchObject({ market: 'vast' });
    expect(await quoteTrial(ops.ctx, 'runpod')).toMatchObject({ market: 'runpod', offer_id: plainPod });
    await ops.set({ markets: 'vast' });
    await expect(quoteTrial(ops.ctx, 'runpod')).rejects.toThrow('markets=vast,runpod');
  });
});

describe('drover launch', () => {
  it("rents a pod by its offer's id with RunPod's key alone, and names RunPod", async () => {
    const fleet = await fleetForTest({ runPod: {}, settings: { markets: 'runpod' }, env: { VAST_API_KEY: '' } });
    const launched = await outputOf(fleet.url, 'launch', plainPod, '--wait', '0');
    const label = `R.${fleet.runPod.live()[0].id}`;
    expect(launched).toContain(`Launched ${label}: 1x RTX 4090 on RunPod`);
    expect(await outputOf(fleet.url, 'kill', label)).toContain('until RunPod confirms');
  });
});
