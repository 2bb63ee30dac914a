import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir, hostname, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect } from 'vitest';
import { backUp } from '../../../../workers/backup.js';
import { readEnvironment } from '../../../../workers/environment.js';
import { packageRoot, readManifest } from '../../../../workers/package-files.js';
import { eventually, type TestFleet } from '../../../support/fleet.js';
import { scratchDir } from '../../../support/servers.js';
import { filesOf } from '../stored-release.js';

export const files = filesOf(readManifest().version);

export const handleOf = (fleet: TestFleet, id: string) => fleet.ctx.temporal.client.workflow.getHandle(id);
export const agentOf = (fleet: TestFleet) => handleOf(fleet, fleet.ctx.temporal.names.agent);
export const allRead = (fleet: TestFleet) =>
  eventually(async () => expect((await fleet.api.overview()).pending_notifications).toBe(0));

export async function parked(fleet: TestFleet) {
  const instance = await fleet.walk(await fleet.launch());
  await fleet.api.park(instance.uuid);
  await fleet.report(instance, '/drained');
  return fleet.until(instance, 'parked');
}

/** A bid's offer stays listed, so bids take theirs from the end, away from `fleet.launch()`. */
export const lastFreeOffer = ({ market }: TestFleet, others = []) =>
  market.offers().findLast(({ id }) => !others.includes(id) && !market.rentals().some(({ offer }) => offer.id === id))
    .id;

/** A bid that has lost in this state. */
export async function outbid(fleet: TestFleet, state) {
  const instance = await fleet.api.deploy({ offer_id: lastFreeOffer(fleet), bid_dph: 0.45 });
  await eventually(() => expect(fleet.rentalOf(instance).status.actual).toBe('running'));
  await fleet.walk(instance, state);
  fleet.market.outbid(fleet.rentalOf(instance).id);
  return fleet.until(instance, 'outbid');
}

/** The machine that a rollout has just rented for `old`. */
export const replacementOf = (fleet: TestFleet, old) =>
  eventually(async () => {
    const live = await fleet.api.instances({ live: true });
    const found = live.find(({ replaces, state }) => replaces === old.uuid && state === 'loading');
    expect(found.market_id).not.toBeNull();
    return found;
  });

/** Repeats `step` until the workflow has continued as new. */
export async function untilContinued(handle, step: () => Promise<unknown>) {
  const { runId } = await handle.describe();
  while ((await handle.describe()).runId === runId) await step();
}

/** Call it before the work that ends in writing `path`. */
export function recording(path: string) {
  if (existsSync(path)) throw new Error(`${path} exists, and a release's record never changes. Raise the version.`);
  mkdirSync(dirname(path), { recursive: true });
}

/** Every run of the fleet's workflows, or of those of one type. */
export async function historiesOf(fleet: TestFleet, type?: string) {
  const { client, names } = fleet.ctx.temporal;
  const query = `TaskQueue = '${names.taskQueue}'${type ? ` AND WorkflowType = '${type}'` : ''}`;
  const histories = [];
  for await (const { workflowId, history } of client.workflow.list({ query }).intoHistories()) {
    histories.push({ workflowId, history: JSON.parse(historyToJSON(history)) });
  }
  return histories;
}

/** Masks the host in Temporal's `pid@host` and `host:uuid`, and the checkout in stack traces. A mask is as long, so that a binary file stays whole. */
export function saveGzipped(path: string, bytes: Buffer) {
  const identity = new RegExp(`(?<=\\d@)${hostname()}|${hostname()}(?=:[\\da-f]{8}-)`, 'g');
  const mask = (name: string) => 'x'.repeat(name.length);
  const masked = bytes.toString('latin1').replace(identity, mask).replaceAll(packageRoot, mask);
  const folder = [`${tmpdir()}/`, `${homedir()}/`].find((each) => masked.includes(each));
  if (folder !== undefined) {
    const at = masked.indexOf(folder);
    throw new Error(`${path} would name a folder of this machine: ${JSON.stringify(masked.slice(at - 60, at + 100))}`);
  }
  writeFileSync(path, gzipSync(Buffer.from(masked, 'latin1'), { level: 9 }));
}

export const saveJson = (path: string, value: unknown) => saveGzipped(path, Buffer.from(JSON.stringify(value)));

export async function saveBackup(fleet: TestFleet, path: string) {
  const taken = join(scratchDir(), 'backup.gz');
  await backUp(readEnvironment(fleet.env, fleet.env.DROVER_DATA_DIR), taken);
  saveGzipped(path, gunzipSync(readFileSync(taken)));
}
