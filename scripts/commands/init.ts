import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { askWorkload, readWorkload, type Workload } from '../setup/workloads.js';

async function writeUnlessPresent(path: string, text: string, mode: number): Promise<void> {
  try {
    await writeFile(path, text, { flag: 'wx', mode });
    console.log(`Wrote ${path}.`);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    console.log(`Kept ${path}, which is already there.`);
  }
}

async function init(folder: string, flags: { workload?: Workload }): Promise<void> {
  const { dotEnvTemplate, exampleFleetFile, fleetFileTemplate } = await import('../setup/templates.js');
  const fleetPath = join(folder, 'fleet.yaml');
  const workload = flags.workload ?? (process.stdin.isTTY && !existsSync(fleetPath) ? await askWorkload() : null);
  await mkdir(folder, { recursive: true });
  await writeUnlessPresent(fleetPath, workload === null ? fleetFileTemplate() : exampleFleetFile(workload), 0o644);
  await writeUnlessPresent(join(folder, '.env'), dotEnvTemplate, 0o600);
  console.log(`
Fill in ${workload === null ? 'both' : 'what is marked FILL IN in both'}, then from that folder:
  drover try                       runs the fleet's commands on this computer
  drover doctor fleet.yaml         checks everything else and rents nothing
  drover up                        starts drover
  drover config apply fleet.yaml   in another terminal: shows the changes, and sends them`);
}

export function register(program: Command): void {
  program
    .command('init')
    .description('write a commented fleet.yaml and .env, keeping any that exist')
    .argument('[folder]', 'where to write them', '.')
    .option(
      '--workload <kind>',
      'generic for any worker on a queue, or cuzk for Curio; it asks otherwise',
      readWorkload,
    )
    .action(init);
}
