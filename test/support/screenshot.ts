// Makes the README's picture from a new demo, once that has a parked and a suspect machine.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DroverClient } from '../../api/client.js';
import type { Overview } from '../../domain/views/replies.js';
import { startDemo } from '../../scripts/serving/demo.js';
import { Closers } from '../../workers/closers.js';
import { readEnvironment } from '../../workers/environment.js';
import { packageRoot } from '../../workers/package-files.js';
import { launchChromium } from './chromium.js';
import { isolatedVariables } from './isolated.js';

const picture = join(packageRoot, 'docs/images/dashboard.png');

async function until(api: DroverClient, holds: (overview: Overview) => boolean): Promise<void> {
  const deadlineMs = Date.now() + 480_000;
  while (!holds(await api.overview())) {
    if (Date.now() > deadlineMs) throw new Error(`The demo never came to ${holds}`);
    await sleep(300);
  }
}

const closers = new Closers();
try {
  const dataDir = mkdtempSync(join(tmpdir(), 'drover-screenshot-'));
  closers.add(async () => rmSync(dataDir, { recursive: true, force: true }));
  const demo = await startDemo(readEnvironment(isolatedVariables(dataDir), dataDir));
  closers.add(() => demo.stop());
  const url = demo.urls?.operator ?? '';
  const api = new DroverClient({ url });
  const onTarget = (now: Overview): boolean => now.running_proofs_hr >= 0.95 * now.goal_proofs_hr;

  await until(api, (now) => onTarget(now) && (now.instances.parked ?? 0) > 0 && (now.suspects?.length ?? 0) > 0);

  const browser = await launchChromium();
  closers.add(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  await page.goto(url);
  await page.locator('canvas').first().waitFor();
  mkdirSync(dirname(picture), { recursive: true });
  await page.screenshot({ path: picture, fullPage: true });
  console.log(`Wrote ${picture}`);
} finally {
  await closers.closeAll();
}
