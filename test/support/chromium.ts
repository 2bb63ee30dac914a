import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

const names = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((dir) => names.map((name) => join(dir, name)));

export const chromiumPath: string | undefined = process.env.CHROMIUM || onPath.find((path) => existsSync(path));

export const noChromium = 'Chromium is not on PATH. Install it, or give its path in CHROMIUM.';

export function launchChromium(): Promise<Browser> {
  if (chromiumPath === undefined) throw new Error(noChromium);
  return chromium.launch({ executablePath: chromiumPath, args: ['--disable-gpu'] });
}
