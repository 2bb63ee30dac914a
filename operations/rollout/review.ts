import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, instanceBy, lockInstance, updateInstance } from '../../adapters/postgres/instances.js';
import { killedSince, pendingReplacements, rolloutFact } from '../../adapters/postgres/rollout.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { plural } from '../../domain/format.js';
import { type Instance, isHeld } from '../../domain/instance/instance.js';
import { isStarting } from '../../domain/instance/lifecycle.js';
import { isOutdated } from '../../domain/instance/spec.js';
import { diedOnProbation, nextMove } from '../../domain/rollout/moves.js';
import { type Named, type Rollout, type RolloutStep, replacementKey } from '../../domain/rollout/rollout.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { raiseAlert } from '../alerts/alerts.js';
import { isFrozen } from '../budget/pauses.js';
import type { Needs } from '../context.js';
import { endInstance } from '../instance/end.js';
import type { Transaction } from '../transaction.js';

type Deps = Needs<'dataDir' | 'fleet' | 'webhook'>;

export const haltedAlertKey = 'rollout:halted';

/** The step that the rollout is at. */
export interface DueStep {
  step: RolloutStep;
  old: InstanceRow;
  /** Set when a launch is due. It waits for a market, so it is made after the commit. */
  launchKey?: string;
}

export const namedOf = ({ uuid, label }: Named): Named => ({ uuid, label });

/** Holds a rollout's row against its instances, and finds the step that is due. All under the fleet's lock. */
export class RolloutReview {
  due: DueStep | null = null;

  private constructor(
    private readonly ctx: Deps,
    private readonly tx: Transaction,
    private readonly settings: Settings,
    public rollout: Rollout,
  ) {}

  /** Null when the fleet has never had a rollout. */
  static async lock(ctx: Deps, tx: Transaction): Promise<RolloutReview | null> {
    const settings = fleetSettings(await lockFleet(tx.db));
    const rollout = await rolloutFact.read(tx.db);
    return rollout && new RolloutReview(ctx, tx, settings, rollout);
  }

  /** Records what has ended since. With `mayDrain` it also drains the old machine, if that is due. */
  async review({ mayDrain = false } = {}): Promise<void> {
    const casualty = this.rollout.state === 'active' ? await this.findCasualty() : null;
    if (casualty !== null) await this.halt(casualty);
    while (this.rollout.state === 'active' && (await this.move(mayDrain)));
    await this.dropOtherReplacements();
    await rolloutFact.write(this.tx.db, this.rollout);
  }

  async finish(state: Exclude<Rollout['state'], 'active'>, note: string): Promise<void> {
    this.rollout = { ...this.rollout, state, note, ended_at: this.ctx.clock.now() };
    await this.tx.notify(fleetNotice(`The operator's rollout is ${state}: ${note}`));
  }

  /** True when another move may follow at once. */
  private async move(mayDrain: boolean): Promise<boolean> {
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
      { old, isWanted, replacement, refusals, isFrozen: await isFrozen(this.ctx, this.tx.db) },
      this.ctx.clock.nowMs(),
    );

    switch (move.kind) {
      case 'launch':
        this.due = { step: 'rent', old, launchKey: key };
        return false;
      case 'try_another_offer':
        this.rollout[move.after] = (this.rollout[move.after] ?? 0) + 1;
        return true;
      case 'wait':
        this.rollout.note = move.note;
        this.due = { step: move.step, old };
        return false;
      case 'drain':
        this.rollout.note = `${move.by.label} is running, so ${old.label} drains`;
        if (mayDrain) await this.end(old.uuid, `replaced by ${move.by.label}`);
        else this.due = { step: 'drain', old };
        return mayDrain;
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
    this.rollout = {
      ...this.rollout,
      ...outcome,
      remaining: this.rollout.remaining.slice(1),
      refusals: 0,
      withdrawals: undefined,
    };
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
    await raiseAlert(this.ctx, { key: haltedAlertKey, severity: 'critical', message }, this.tx.db);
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
