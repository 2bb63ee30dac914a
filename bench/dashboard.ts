// Times the dashboard in Chromium, on a real API process with the embedded database.
// Usage: npm run bench:dashboard -- [instances] [messages] [rounds]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { DroverClient } from '../api/client.js';
import { changeSettings } from '../operations/settings.js';
import { startMarket } from '../sim/vast/index.js';
import { launchChromium } from '../test/support/chromium.js';
import { isolatedVariables } from '../test/support/isolated.js';
import { addConversation, addInstances, addSamples, largeFleetImage } from '../test/support/large-fleet.js';
import { Closers } from '../workers/closers.js';
import { readEnvironment } from '../workers/environment.js';
import { startProcess } from '../workers/process.js';

const [instances = 1000, messages = 10_000, rounds = 5] = process.argv.slice(2).map(Number);
const target = instances * 90;

/** A view is usable once all of these are on the page. */
const views = {
  '/': ['.stat .editable', 'canvas', 'tbody tr', '.status-line'],
  '/instances': ['tbody tr'],
  '/agent': ['.run .said', '.composer', '.status-line'],
};

async function startLargeFleet(closers: Closers): Promise<string> {
  const dataDir = mkdtempSync(join(tmpdir(), 'drover-bench-'));
  closers.add(async () => rmSync(dataDir, { recursive: true, force: true }));
  const market = await startMarket({ offers: [] });
  closers.add(() => market.close());
  const variables = { ...isolatedVariables(dataDir), VAST_URL: market.url, VAST_API_KEY: 'simulated-key' };
  const drover = await startProcess({
    environment: readEnvironment(variables, dataDir),
    roles: ['api'],
    machinesAreLocal: true,
    output: () => {},
    async prepare(ctx) {
      const limits = { max_dph: instances, max_instances: instances };
      await changeSettings(ctx, { target_proofs_hr: target, image: largeFleetImage, ...limits });
      await addInstances(ctx.db, instances);
      await addConversation(ctx.db, messages);
      await addSamples(ctx.db, target, instances * 0.55);
    },
  });
  closers.add(() => drover.stop());
  return drover.urls?.operator ?? '';
}

/** Resolves to the page's own clock, which began with the navigation, at the first frame in which `condition` holds. */
async function whenShown(page: Page, condition: string): Promise<number> {
  return Number(
    await (await page.waitForFunction(`${condition} && performance.now()`, null, { timeout: 120_000 })).jsonValue(),
  );
}

/** In a new profile, so with an empty cache. The page's security policy would forbid `whenShown` its condition. */
async function open(browser: Browser, url: string, path: keyof typeof views): Promise<{ page: Page; ms: number }> {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, bypassCSP: true });
  await page.goto(`${url}/#${path}`, { waitUntil: 'commit' });
  return { page, ms: await whenShown(page, `${JSON.stringify(views[path])}.every((s) => document.querySelector(s))`) };
}

async function measure(what: string, once: (round: number) => Promise<number>): Promise<object> {
  const times: number[] = [];
  for (let round = 1; round <= rounds; round++) times.push(Math.round(await once(round)));
  times.sort((a, b) => a - b);
  return { what, 'median, ms': times[Math.floor(rounds / 2)], 'slowest, ms': times.at(-1) };
}

async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

const closers = new Closers();
try {
  const url = await startLargeFleet(closers);
  const browser = await launchChromium();
  closers.add(() => browser.close());
  const results: object[] = [];
  for (const path of Object.keys(views) as (keyof typeof views)[]) {
    results.push(
      await measure(`Open #${path}`, async () => {
        const { page, ms } = await open(browser, url, path);
        await page.close();
        return ms;
      }),
    );
  }

  const { page } = await open(browser, url, '/');
  const api = new DroverClient({ url });
  results.push(
    await measure('Show a target set elsewhere', async (round) => {
      await page.waitForTimeout(1000);
      await api.setConfig({ target_proofs_hr: target + round });
      return elapsedMs(() =>
        whenShown(
          page,
          `document.querySelector('.editable').textContent.includes('${(target + round).toLocaleString('en-US')}')`,
        ),
      );
    }),
  );
  console.log(`${instances} rented instances and ${messages} messages, ${rounds} rounds`);
  console.table(results);
} finally {
  await closers.closeAll();
}
