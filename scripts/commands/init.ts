import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';

async function writeUnlessPresent(path: string, text: string, mode: number): Promise<void> {
  try {
    await writeFile(path, text, { flag: 'wx', mode });
    console.log(`Wrote ${path}.`);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    console.log(`Kept ${path}, which is already there.`);
  }
}

async function init(folder: string): Promise<void> {
  const { dotEnvTemplate, fleetFileTemplate } = await import('../setup/templates.js');
  await mkdir(folder, { recursive: true });
  await writeUnlessPresent(join(folder, 'fleet.yaml'), fleetFileTemplate(), 0o644);
  await writeUnlessPresent(join(folder, '.env'), dotEnvTemplate, 0o600);
  console.log(`
Fill in both, then from that folder:
  drover doctor fleet.yaml         checks everything and rents nothing
  drover up                        starts drover
  drover config apply fleet.yaml   in another terminal: shows the changes, and sends them`);
}

export function register(program: Command): void {
  program
    .command('init')
    .description('write a commented fleet.yaml and .env, keeping any that exist')
    .argument('[folder]', 'where to write them', '.')
    .action(init);
}
