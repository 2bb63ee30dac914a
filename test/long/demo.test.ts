import { expect, it, onTestFinished } from 'vitest';
import { DroverClient } from '../../api/client.js';
import { startDemo } from '../../scripts/serving/demo.js';
import { readEnvironment } from '../../workers/environment.js';
import { eventually } from '../support/fleet.js';
import { isolatedVariables } from '../support/isolated.js';
import { scratchDir } from '../support/servers.js';

it('shows a bid, a parked and a suspect machine, work done and a margin in a new demo', async () => {
  const dataDir = scratchDir();
  const demo = await startDemo(readEnvironment(isolatedVariables(dataDir), dataDir));
  onTestFinished(() => demo.stop(), 60_000);
  const api = new DroverClient({ url: demo.urls.operator });
  await eventually(async () => {
    expect(await api.overview()).toMatchObject({
      instances: { parked: 1 },
      suspects: [{ why: expect.stringContaining('against a benchmark') }],
      savings: { bids: { rentals: expect.any(Number) }, parking: { rentals: 1 } },
      work: { recent: { completed: expect.any(Number) }, outside_proofs_hr: expect.any(Number) },
      earnings: { today: { margin_usd: expect.any(Number) } },
      next_change: { set: { target_proofs_hr: 200 } },
      markets: [{ name: 'vast' }, { name: 'runpod' }],
    });
  }, 420_000);
  expect(await api.audit()).toContainEqual(expect.objectContaining({ by: 'demo-script', action: 'park' }));
}, 480_000);
