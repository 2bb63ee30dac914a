import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import type { SettingsPatch } from '../../../api/client.js';
import type { InstanceView } from '../../../domain/views/replies.js';
import { eventually, plainOffers, startFleet, type TestFleet, testSettings } from '../../support/fleet.js';

export const untilCleared = { times: Number.POSITIVE_INFINITY };

const baseline: SettingsPatch = {
  ...testSettings,
  monitor_interval: '400ms',
  target_proofs_hr: 0,
  settle_time: '1m',
  offline_grace: null,
  destroy_patience: null,
};

/** One fleet for a test file. Each test finds it empty, with a sound market and the baseline settings. */
export function useFleet(assign: (fleet: TestFleet) => void): void {
  let fleet: TestFleet;
  beforeAll(async () => {
    fleet = await startFleet({ market: { offers: plainOffers(60) }, settings: baseline });
    assign(fleet);
  });
  beforeEach(async () => {
    fleet.explainFailure();
    await fleet.api.setConfig(baseline);
    fleet.market.clearFaults();
    await eventually(async () => {
      const live = await fleet.api.instances({ live: true });
      for (const { uuid } of live) await fleet.api.kill(uuid);
      expect(live).toEqual([]);
    });
    await fleet.api.resume();
  });
  afterAll(() => fleet.close());
}

let lastOfferId = 60;

/** From the top of the list, since the planner rents from the bottom and a refused offer stays hidden. */
export const unusedOffer = (): number => lastOfferId--;

export async function launchRunning(fleet: TestFleet): Promise<InstanceView> {
  return fleet.until(await fleet.launch(unusedOffer()), 'running');
}

export async function expectNoAlert(fleet: TestFleet, pattern: RegExp): Promise<void> {
  await eventually(async () => {
    expect((await fleet.api.alerts({ open: true })).filter(({ message }) => pattern.test(message))).toEqual([]);
  });
}
