import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, instanceBy, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { killedSince, pendingReplacements, rolloutFact } from '../../adapters/postgres/rollout.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { plural } from '../../domain/format.js';
import { type Instance, isHeld } from '../../domain/instance/instance.js';
import { isStarting } from '../../domain/instance/lifecycle.js';
import { isOutdated } from '../../domain/instance/spec.js';
import { diedOnProbation, nextMove } from '../../domain/rollout/moves.js';
import { type Named, type Rollout, replacementKey } from '../../domain/rollout/rollout.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { raiseAlert } from '../alerts/alerts.js';
import { isFrozen } from '../budget/pauses.js';
import type { Context } from '../context.js';
import { endInstance } from '../instance/end.js';
import type { Transaction } from '../transaction.js';

export const haltedAlertKey = 'rollout:halted';

/** A launch waits for Vast, so it is made after the commit. */
export interface DueLaunch {
  key: string;
  old: InstanceRow;
}

export const namedOf = ({ uuid, label }: Named): Named => ({ uuid, label });

/** Takes a rollout as far as it can go without Vast. All of it happens in one transaction, under the fleet's lock. */
export class RolloutSteps {
  due: DueLaunch | null = null;

  private constructor(
    private readonly ctx: Context,
    private readonly tx: Transaction,
    private readonly settings: Settings,
    public rollout: Rollout,
  ) {}

  /** Null when the fleet has never had a rollout. */
  static async lock(ctx: Context, tx: Transaction): Promise<RolloutSteps | null> {
    const settings = fleetSettings(await lockFleet(tx.db));
    const rollout = await rolloutFact.read(tx.db);
    return rollout && new RolloutSteps({ ...ctx, db: tx.db }, tx, settings, rollout);
  }

  async advance(): Promise<void> {
    const casualty = this.rollout.state === 'active' ? await this.findCasualty() : null;
    if (casualty !== null) await this.halt(casualty);
    while (this.rollout.state === 'active' && (await this.move()));
    await this.dropOtherReplacements();
    await rolloutFact.write(this.tx.db, this.rollout);
  }

  async finish(state: Exclude<Rollout['state'], 'active'>, note: string): Promise<void> {
    this.rollout = { ...this.rollout, state, note, ended_at: this.ctx.clock.now() };
    await this.tx.notify(fleetNotice(`The operator's rollout is ${state}: ${note}`));
  }

  /** True when another move may follow at once. */
  private async move(): Promise<boolean> {
    const { remaining, scope, refusals, replaced, skipped } = this.rollout;
    const [first, key] = [remaining[0], replacementKey(this.rollout)];
    if (first === undefined || key === null) {
      await this.finish('done', `${plural(replaced.length, 'machine')} replaced`);
      return false;
    }
    const old = await instanceBy(this.tx.db, 'uuid', first.uuid);
    if (old === null) return this.goOn({ skipped: [...skipped, { ...first, why: 'it has ended' }] });
    const found = await instanceBy(this.tx.db, 'launch_key', key);
    // The lock keeps the replacement from dying between this look and the old machine's drain.
    const replacement = found && (await lockInstance(this.tx.db, found.uuid));
    const isWanted = scope === 'instance' || isOutdated(old.spec, this.settings);
    const move = nextMove(
      { old, isWanted, replacement, refusals, isFrozen: await isFrozen(this.ctx) },
      this.ctx.clock.nowMs(),
    );

    switch (move.kind) {
      case 'launch':
        this.due = { key, old };
        return false;
      case 'try_another_offer':
        this.rollout.refusals += 1;
        return true;
      case 'wait':
        this.rollout.note = move.note;
        return false;
      case 'drain':
        await this.end(old.uuid, `replaced by ${move.by.label}`);
        return true;
      case 'replaced':
        return this.goOn({ replaced: [...replaced, { ...namedOf(old), by: namedOf(move.by) }] });
      case 'skip':
        return this.goOn({ skipped: [...skipped, { ...namedOf(old), why: move.why }] });
      case 'halt':
        await this.halt(move.failed);
        return false;
    }
  }

  private goOn(outcome: Partial<Rollout>): true {
    this.rollout = { ...this.rollout, ...outcome, remaining: this.rollout.remaining.slice(1), refusals: 0 };
    return true;
  }

  private async findCasualty(): Promise<InstanceRow | null> {
    const killed = await killedSince(this.tx.db, this.rollout.started_at);
    const key = replacementKey(this.rollout);
    const current = key === null ? null : await instanceBy(this.tx.db, 'launch_key', key);
    const uuids = [...this.rollout.replaced.map(({ by }) => by.uuid), current?.uuid ?? ''];
    for (const uuid of uuids.filter((each) => killed.has(each))) {
      const row = await instanceBy(this.tx.db, 'uuid', uuid);
      if (row !== null && diedOnProbation(row, this.settings)) return row;
    }
    return null;
  }

  private async halt(failed: Instance & { drain_reason?: string | null }): Promise<void> {
    const note = `the replacement ${failed.label} ended: ${failed.kill_reason ?? failed.drain_reason}`;
    await this.finish('halted', note);
    const again = this.rollout.scope === 'outdated' ? '--outdated' : this.rollout.remaining[0]?.label;
    const message = `The rollout has halted, because ${note}. No other machine is replaced. Read: drover logs ${failed.label}, and after a fix run: drover replace ${again}`;
    await raiseAlert(this.ctx, { key: haltedAlertKey, severity: 'critical', message });
  }

  /**
   * The planner neither counts nor stops a replacement while its old machine serves. So one that the rollout no longer
   * waits for is killed if it is starting, and otherwise becomes an ordinary machine.
   */
  private async dropOtherReplacements(): Promise<void> {
    for (const { uuid, launch_key } of await pendingReplacements(this.tx.db)) {
      if (launch_key === replacementKey(this.rollout)) continue;
      const row = await updateInstance(this.tx.db, uuid, { replaces: null });
      if (isStarting(row.state) && !isHeld(row, this.ctx.clock.nowMs()))
        await this.end(uuid, 'the rollout no longer needs it');
    }
  }

  private async end(uuid: string, reason: string): Promise<void> {
    await endInstance(this.tx, uuid, { cause: 'manual', reason, drain: true });
  }
}
