import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import { execute } from '../support/real-postgres.js';
import { databaseName } from './hosts.js';
import { type Emergencies, type Loss, statesEntered } from './judges.js';
import type { Operator } from './operator.js';
import { awaitReady, awaitRental, insist } from './patience.js';
import type { Stage } from './stage.js';
import { type Env, spawnCommand } from './supervised.js';

interface Scene {
  stage: Stage;
  random: Random;
  operator: Operator;
}

/** Runs a command on an API's host, and throws unless it exits 0. The operator tries again, as its errors advise. */
async function drover({ stage, random }: Scene, args: string[], env: Partial<Env> = {}): Promise<void> {
  const { process } = random.pick(stage.apis);
  const said: string[] = [];
  stage.log(`chaos: drover ${args.join(' ')}, beside ${process.name}`);
  const child = spawnCommand(args, { ...process.env, ...env }, (line) => {
    said.push(line);
    stage.log(`${args[0]}: ${line}`);
  });
  const [code] = await once(child, 'close');
  stage.log(`chaos: drover ${args[0]} exited ${code}`);
  if (code !== 0) throw new Error(`drover ${args[0]} exited ${code}: ${said.slice(-3).join(' ')}`);
}

async function panic(scene: Scene): Promise<Emergencies['panic']> {
  const { stage, random, operator } = scene;
  await awaitRental(stage);
  // Without the servers' addresses, the pause has to go through the API.
  const env = random.chance(0.5) ? {} : { DATABASE_URL: undefined, TEMPORAL_ADDRESS: undefined };
  return operator.withoutResuming(async () => {
    const fromMs = Date.now();
    await insist('a panic', () => drover(scene, ['panic', '--yes', '--patience', '20s'], env));
    const doneMs = Date.now();
    await operator.pressForLaunches();
    return { fromMs, doneMs, resumedMs: Date.now() };
  });
}

const backupFile = ({ stage }: Scene): string => join(stage.dir, 'backup.jsonl.gz');

type Backup = Omit<Loss, 'toMs'>;

async function backUp(scene: Scene): Promise<Backup> {
  const { market } = scene.stage;
  const now = (): Backup => ({
    fromMs: Date.now(),
    statesBefore: Object.fromEntries(market.rentals().map((rental) => [rental.id, statesEntered(rental)])),
  });
  await awaitRental(scene.stage);
  let backup = now();
  await insist('a backup', () => {
    backup = now();
    return drover(scene, ['backup', backupFile(scene)]);
  });
  return backup;
}

async function adopt(scene: Scene): Promise<void> {
  const { api } = scene.stage.apis[0];
  await insist('the unknown machines to be adopted', async () => {
    await drover(scene, ['adopt']);
    await sleep(1000);
    return !(await api.overview()).pauses.some(({ remedy }) => remedy?.includes('drover adopt'));
  });
  await insist('autonomy to be as before the restore', async () => (await api.config()).autonomy === 'auto');
}

async function restore(scene: Scene, backup: Backup): Promise<Loss> {
  const { hosts, market, postgres } = scene.stage;
  const earlier = market.rentals().length;
  await insist('two machines that the backup does not know', () => {
    return market.rentals().filter((rental, index) => index >= earlier && rental.destroyedAtMs === null).length >= 2;
  });
  await Promise.all(hosts.map(({ process }) => process.stop()));
  return scene.operator.withoutResuming(async () => {
    await insist('a restore', async () => {
      await execute(postgres.url, `drop database if exists ${databaseName} with (force)`);
      await execute(postgres.url, `create database ${databaseName}`);
      await drover(scene, ['restore', backupFile(scene)]);
    });
    const toMs = Date.now();
    for (const { process } of hosts) process.start();
    await awaitReady(scene.stage);
    const listings = market.requests('list');
    await insist('a listing', () => market.requests('list') > listings);
    await scene.operator.pressForLaunches();
    await adopt(scene);
    return { ...backup, toMs };
  });
}

/** A backup and later its restore, and a panic before, between or after them. drover must rent again after each. */
export async function playEmergencies(stage: Stage, random: Random, operator: Operator): Promise<Emergencies> {
  const scene = { stage, random, operator };
  const moment = random.pick(['before', 'between', 'after']);
  const panicIf = async (now: string) => (now === moment ? panic(scene) : undefined);
  const before = await panicIf('before');
  const backup = await backUp(scene);
  const between = await panicIf('between');
  const loss = await restore(scene, backup);
  const after = await panicIf('after');
  await awaitRental(stage);
  return { loss, panic: before ?? between ?? after };
}
