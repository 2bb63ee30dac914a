import { AxeBuilder } from '@axe-core/playwright';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, describe, expect, onTestFinished } from 'vitest';
import { chromiumPath, launchChromium, noChromium } from './chromium.js';
import { eventually, type TestFleet } from './fleet.js';

if (chromiumPath === undefined) {
  if (process.env.CI === 'true') throw new Error(`CI must test the dashboard. ${noChromium}`);
  console.warn(`The dashboard's browser tests are skipped. ${noChromium}`);
}

export const describeInBrowser = describe.skipIf(chromiumPath === undefined);

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

interface VisitOptions extends BrowserContextOptions {
  /** Chromium logs each failed request. These are the failures that the test causes. */
  expectedErrors?: RegExp;
  /** The page's address at a proxy. */
  url?: string;
}

/** Opens a view for the current test, which fails if the page logs an error or asks anything of another origin. */
export async function visit(fleet: TestFleet, path: string, options: VisitOptions = {}): Promise<Page> {
  const { expectedErrors, url = `${fleet.url}/`, ...contextOptions } = options;
  const { origin } = new URL(url);
  browser ??= launchChromium();
  const context = await (await browser).newContext({ reducedMotion: 'reduce', ...contextOptions });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const problems: string[] = [];
  page.on('pageerror', (error) => problems.push(String(error.stack)));
  page.on('request', (request) => request.url().startsWith(origin) || problems.push(`Asked for ${request.url()}`));
  page.on('console', (message) => {
    if (message.type() !== 'error' || expectedErrors?.test(message.text())) return;
    problems.push(`${message.text()} ${message.location().url}`);
  });
  fleet.explainFailure();
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  await page.goto(`${url}#${path}`);
  return page;
}

export const button = (scope: Page | Locator, name: string | RegExp): Locator =>
  scope.getByRole('button', { name, exact: true });

export const region = (page: Page, name: string): Locator => page.getByRole('region', { name, exact: true });

/** A dialog takes the focus a moment after it shows, which would send what is being typed to its first field. */
export async function openDialog(opener: Locator): Promise<void> {
  await opener.click();
  await opener.page().locator('[role=dialog] :focus').waitFor();
}

export async function expectText(locator: Locator, text: string | RegExp): Promise<void> {
  await eventually(async () => expect(await locator.innerText()).toMatch(text));
}

/** Waits until the view has its heading and all its data. */
export async function settled(page: Page, heading: string): Promise<void> {
  await page.getByRole('heading', { level: 1, name: heading }).waitFor();
  await page.locator('.mantine-Skeleton-root').first().waitFor({ state: 'detached' });
}

export async function seriousFindings(page: Page): Promise<string[]> {
  // Sending axe to the page takes longer than running it, so a page that has it gets an empty script.
  const axeSource = (await page.evaluate("'axe' in window")) ? ';' : undefined;
  const { violations } = await new AxeBuilder({ page, axeSource })
    .setLegacyMode()
    .options({ resultTypes: ['violations'] })
    .analyze();
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}
