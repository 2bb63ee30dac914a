import { countByTools } from '../../adapters/postgres/audit.js';
import type { Db } from '../../adapters/postgres/database.js';
import { fleetSettings, lockFleet, readSettings } from '../../adapters/postgres/fleet.js';
import { bansByHost } from '../../adapters/postgres/hosts.js';
import { billingInstances, type InstanceRow } from '../../adapters/postgres/instances.js';
import { AlreadyDone, refuseRepeat } from '../../domain/agent/changes.js';
import type { Change, MachineTool } from '../../domain/agent/views.js';
import { toolUser } from '../../domain/audit/actor.js';
import { patchOf } from '../../domain/audit/entry.js';
import { DroverError } from '../../domain/errors.js';
import { isHeld } from '../../domain/instance/instance.js';
import { hostId } from '../../domain/market/offer.js';
import { parseSettingsPatch, type Settings } from '../../domain/schemas/settings/index.js';
import { dayMs, toIso } from '../../domain/time.js';
import type { Needs } from '../context.js';
import { guardStop, stopInstance, stopWithinGuard } from '../instance/agent-stop.js';
import { findInstance } from '../instance/find.js';
import { guardUnpark, unpark } from '../instance/parking.js';
import { hostNamed, logBan, recordBan } from '../market/bans.js';
import { mayHaveStarted } from '../market/catching-up.js';
import { filterCheck } from '../market/offers.js';
import { currentRollout, planRollout, startRollout } from '../rollout/requests.js';
import { applySettings } from '../settings.js';
import { type Transaction, transact } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'instanceWorkflows' | 'markets' | 'node' | 'temporal' | 'webhook' | 'workload'>;

/** A change that has passed the checks which its two steps share. */
interface Steps {
  /** Throws what `make` would throw. It changes nothing. */
  check(): Promise<unknown>;
  /** `key` names the request, which may come again after a crash. */
  make(reason: string, key: string): Promise<unknown>;
}

const allowances = {
  ban: { setting: 'agent_bans_per_day', command: 'drover ban HOST' },
  replace: { setting: 'agent_replacements_per_day', command: 'drover replace INSTANCE' },
} as const;

/** Hosts write the logs that the model reads. What a person approves is recorded as theirs, and is not counted. */
async function refuseBeyondAllowance(
  ctx: Deps,
  db: Db,
  action: keyof typeof allowances,
  settings: Settings,
): Promise<void> {
  if (ctx.actor.via !== 'agent' && ctx.actor.via !== 'mcp') return;
  const { setting, command } = allowances[action];
  const used = await countByTools(db, action, toIso(ctx.clock.nowMs() - dayMs));
  if (used < settings[setting]) return;
  const message = `That would make ${used + 1} in 24 hours, and ${setting} is ${settings[setting]}. The operator can run: ${command}`;
  throw new DroverError('refused', message);
}

async function machineSteps(ctx: Deps, tool: MachineTool, uuid: string): Promise<Steps> {
  const row = await findInstance(ctx, uuid);
  refuseRepeat(tool, row);
  if (await mayHaveStarted(ctx, row)) {
    const message = `${row.label} may have started while drover was away. Try again after the next listing.`;
    throw new DroverError('refused', message);
  }
  if (tool === 'unpark_instance') {
    return {
      check: () => transact(ctx, (tx) => guardUnpark(ctx, tx, uuid, 'agent')),
      make: (reason) => unpark(ctx, uuid, 'agent', `unparked by ${toolUser(ctx.actor)}: ${reason}`),
    };
  }
  const request = { instance: uuid, park: tool === 'park_instance' };
  return {
    check: () => transact(ctx, (tx) => guardStop(ctx, tx, request)),
    make: (reason) => stopInstance(ctx, { ...request, reason }),
  };
}

async function replaceSteps(ctx: Deps, uuid: string): Promise<Steps> {
  const rollout = await currentRollout(ctx);
  const named = rollout?.state === 'active' ? rollout.remaining.find((each) => each.uuid === uuid) : undefined;
  if (named !== undefined) throw new AlreadyDone(`${named.label} is being replaced already.`);
  await refuseBeyondAllowance(ctx, ctx.db, 'replace', await readSettings(ctx.db));
  return { check: () => planRollout(ctx, { instance: uuid }), make: () => startRollout(ctx, { instance: uuid }) };
}

/** The fleet's machines on the host go as the agent's stops do, so a ban is no way around their limit. */
function banSteps(ctx: Deps, name: number | string): Steps {
  const host = hostNamed(ctx, name);
  const machinesToStop = async (tx: Transaction): Promise<InstanceRow[]> => {
    const settings = fleetSettings(await lockFleet(tx.db));
    if ((await bansByHost(tx.db)).has(host)) throw new AlreadyDone(`Host ${name} is banned already.`);
    await refuseBeyondAllowance(ctx, tx.db, 'ban', settings);
    const rows = await billingInstances(tx.db);
    return rows.filter((row) => hostId(row.offer) === host && !isHeld(row, ctx.clock.nowMs()));
  };
  return {
    check: () =>
      transact(ctx, async (tx) => {
        for (const { uuid } of await machinesToStop(tx)) await guardStop(ctx, tx, { instance: uuid });
      }),
    async make(why) {
      await transact(ctx, async (tx) => {
        const reason = `its host was banned: ${why}`;
        for (const { uuid } of await machinesToStop(tx)) await stopWithinGuard(ctx, tx, { instance: uuid, reason });
        await recordBan(tx, host, why);
      });
      logBan(ctx, 'banned', host, why);
    },
  };
}

async function stepsOf(ctx: Deps, change: Change): Promise<Steps> {
  switch (change.tool) {
    case 'propose_settings': {
      const patch = patchOf(change.changes);
      return {
        check: async () => parseSettingsPatch(patch, await filterCheck(ctx)),
        make: (_reason, key) => applySettings(ctx, patch, key),
      };
    }
    case 'ban_host':
      return banSteps(ctx, change.host);
    case 'replace_instance':
      return replaceSteps(ctx, change.uuid);
    default:
      return machineSteps(ctx, change.tool, change.uuid);
  }
}

/** Throws what `makeChange` would throw. It changes nothing. */
export const checkChange = async (ctx: Deps, change: Change): Promise<unknown> => (await stepsOf(ctx, change)).check();

/** A tool's change, within the guard and the agent's allowances. */
export const makeChange = async (ctx: Deps, change: Change, reason: string, key: string): Promise<unknown> =>
  (await stepsOf(ctx, change)).make(reason, key);
