import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../sim/model/index.js';
import { execute } from '../support/real-postgres.js';
import { databaseName } from './hosts.js';
import { type Emergencies, type Loss, statesEntered } from './judges.js';
import { liveOn, rentalsOn } from './markets.js';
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
  await insist('a machine on each market', () => stage.markets.every((market) => liveOn(market).length > 0));
  const emptyListings = (): number => stage.markets.reduce((sum, market) => sum + market.emptyListings(), 0);
  // Without the servers' addresses, the pause has to go through the API.
  const env = random.chance(0.5) ? {} : { DATABASE_URL: undefined, TEMPORAL_ADDRESS: undefined };
  return operator.withoutResuming(async () => {
    const [fromMs, emptyBefore] = [Date.now(), emptyListings()];
    await insist('a panic', () => drover(scene, ['panic', '--yes', '--patience', '20s'], env));
    const [doneMs, sawEmptyListing] = [Date.now(), emptyListings() > emptyBefore];
    await operator.pressForLaunches();
    return { fromMs, doneMs, resumedMs: Date.now(), sawEmptyListing };
  });
}

const backupFile = ({ stage }: Scene): string => join(stage.dir, 'backup.jsonl.gz');

type Backup = Omit<Loss, 'toMs'>;

async function backUp(scene: Scene): Promise<Backup> {
  const { markets } = scene.stage;
  const now = (): Backup => ({
    fromMs: Date.now(),
    statesBefore: Object.fromEntries(rentalsOn(...markets).map((rental) => [rental.name, statesEntered(rental)])),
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
  const { hosts, markets, postgres } = scene.stage;
  const backedUpMs = Date.now();
  await insist('a machine on each market that the backup does not know', () =>
    markets.every((market) => liveOn(market).some(({ createdAtMs }) => createdAtMs > backedUpMs)),
  );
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
    const listings = markets.map((market) => market.listings());
    await insist('a listing of each market', () => markets.every((market, at) => market.listings() > listings[at]));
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
