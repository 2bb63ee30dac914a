import { pageOfConfigChanges } from '../../adapters/postgres/audit.js';
import { fleetSettings, lockFleet } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, instanceBy, updateInstance } from '../../adapters/postgres/instances.js';
import { killedReplacements, pendingReplacements, rolloutFact } from '../../adapters/postgres/rollout.js';
import { fleetNotice } from '../../domain/agent/notification.js';
import { plural } from '../../domain/format.js';
import { type Instance, isBilling, isHeld } from '../../domain/instance/instance.js';
import { isStarting, isStopped } from '../../domain/instance/lifecycle.js';
import { isOutdated, isSpecKey } from '../../domain/instance/spec.js';
import { countRefusals, diedOnProbation, haltFor, labelsOf, nextMove } from '../../domain/rollout/moves.js';
import { type Named, type Rollout, type RolloutStep, replacementPrefix } from '../../domain/rollout/rollout.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { endAlert, raiseAlert } from '../alerts/alerts.js';
import { isFrozen, isPanicking } from '../budget/pauses.js';
import { endInstance } from '../instance/end.js';
import type { Transaction } from '../transaction.js';
import { type HandoverDeps as Deps, readHandover } from './handover.js';

export const blockedAlertKey = 'rollout:blocked';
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
    if (casualty !== null) await this.halt(haltFor(casualty));
    while (this.rollout.state === 'active' && (await this.move(mayDrain)));
    await this.dropOtherReplacements();
    await rolloutFact.write(this.tx.db, this.rollout);
  }

  async finish(state: Exclude<Rollout['state'], 'active'>, note: string): Promise<void> {
    this.rollout = { ...this.rollout, state, note, ended_at: this.ctx.clock.now(), reserved: undefined };
    if (state !== 'done') await endAlert(this.ctx, blockedAlertKey, `the rollout is ${state}`, this.tx.db);
    await this.tx.notify(fleetNotice(`The rollout is ${state}: ${note}`));
  }

  /** True when another move may follow at once. */
  private async move(mayDrain: boolean): Promise<boolean> {
    const { id, remaining, replaced, skipped } = this.rollout;
    const [first] = remaining;
    if (first === undefined) {
      await this.finish('done', `${plural(replaced.length, 'machine')} replaced`);
      return false;
    }
    const old = await instanceBy(this.tx.db, 'uuid', first.uuid);
    if (old === null) return this.goOn({ skipped: [...skipped, { ...first, why: 'it has ended' }] });
    const handover = await readHandover(this.ctx, this.tx.db, this.rollout, old);
    const move = nextMove(handover, this.ctx.clock.nowMs());
    this.rollout.refusals = countRefusals(handover.launches);
    await this.keepRoom(old, move.kind === 'launch' || (handover.isShort && old.state === 'running'));

    switch (move.kind) {
      case 'launch':
        this.due = { step: 'rent', old, launchKey: replacementPrefix(id, old) + handover.launches.length };
        return false;
      case 'wait':
        this.rollout.note = move.note;
        this.due = { step: move.step, old };
        return false;
      case 'drain':
        this.rollout.note = `${labelsOf(move.by)} can take over, so ${old.label} drains`;
        if (!mayDrain) this.due = { step: 'drain', old };
        else await this.handOver(old, move.by);
        return mayDrain;
      case 'replaced': {
        const [by, ...also] = move.by;
        const outcome = { ...namedOf(old), by: namedOf(by), ...(also.length > 0 && { also: also.map(namedOf) }) };
        return this.goOn({ replaced: [...replaced, outcome] });
      }
      case 'discard':
      case 'skip':
        if (move.kind === 'discard') await this.end(old.uuid, 'the rollout has no use for a stopped machine');
        return this.goOn({ skipped: [...skipped, { ...namedOf(old), why: move.why }] });
      case 'halt':
        await this.halt(move);
        return false;
    }
  }

  private goOn(outcome: Partial<Rollout>): true {
    const remaining = this.rollout.remaining.slice(1);
    this.rollout = { ...this.rollout, ...outcome, remaining, refusals: 0, reserved: undefined };
    return true;
  }

  /** Until a choice of offers says better, a replacement is taken to cost what its old machine does. */
  private async keepRoom(old: InstanceRow, mustLaunch: boolean): Promise<void> {
    const [, second] = this.rollout.remaining;
    const next = mustLaunch || second === undefined ? null : await instanceBy(this.tx.db, 'uuid', second.uuid);
    if (mustLaunch) this.rollout.reserved ??= { dph: old.offer.dph, instances: 1 };
    else
      this.rollout.reserved =
        next !== null && isBilling(next) && !isStopped(next.state)
          ? { dph: next.offer.dph, instances: 1, after: old.uuid }
          : undefined;
  }

  private async handOver(old: Instance, by: readonly Instance[]): Promise<void> {
    for (const { uuid } of by) await updateInstance(this.tx.db, uuid, { unproven: false });
    await this.end(old.uuid, `replaced by ${labelsOf(by)}`);
  }

  /** A machine that has taken over may still die within its probation. */
  private async findCasualty(): Promise<InstanceRow | null> {
    for (const uuid of await killedReplacements(this.tx.db, this.rollout)) {
      const row = await instanceBy(this.tx.db, 'uuid', uuid);
      if (row !== null && diedOnProbation(row, this.settings)) return row;
    }
    return null;
  }

  private async halt({ failed, why }: { failed: Instance; why: string }): Promise<void> {
    const note = `the replacement ${failed.label} ${why}`;
    await this.finish('halted', note);
    // Left running, it would go on failing tasks. The old machine works, so the fault is more likely the new settings'.
    const ending = {
      cause: 'unhealthy',
      reason: `as a replacement it ${why}`,
      drain: false,
      change: { blameless: true },
    } as const;
    const isKept = isHeld(failed, this.ctx.clock.nowMs()) || (await isFrozen(this.ctx, failed.market, this.tx.db));
    if (failed.state === 'running' && !isKept) await endInstance(this.tx, failed.uuid, ending);
    if (await isPanicking(this.ctx, this.tx.db)) return;
    const again = this.rollout.scope === 'outdated' ? '--outdated' : this.rollout.remaining[0]?.label;
    const message = `The rollout has halted, because ${note}. No other machine is replaced. Read: drover logs ${failed.label}, and after a fix run: drover replace ${again}.${await this.wayBack()}`;
    await raiseAlert(this.ctx, { key: haltedAlertKey, severity: 'critical', message }, this.tx.db);
  }

  /** `config undo` takes back only the last change, which may be another one, such as the room for this rollout. */
  private async wayBack(): Promise<string> {
    const [first] = this.rollout.remaining;
    const old = first && (await instanceBy(this.tx.db, 'uuid', first.uuid));
    if (old && !isOutdated(old.spec, this.settings)) return '';
    const history = await pageOfConfigChanges(this.tx.db, { limit: 100 });
    const change = history.findLast(({ changes }) => changes.some(({ key }) => isSpecKey(key)));
    if (change === undefined) return '';
    const keys = change.changes
      .map(({ key }) => key)
      .filter(isSpecKey)
      .join(', ');
    const how =
      change === history.at(-1)
        ? 'run: drover config undo'
        : `set it as change ${change.id} of "drover config history" found it, since "drover config undo" would take back a later change`;
    return ` New machines still get the new ${keys}. To go back, ${how}`;
  }

  /**
   * The planner neither counts nor stops a replacement while its old machine serves. So one that the rollout no longer
   * waits for is killed if it is starting, and otherwise becomes an ordinary machine.
   */
  private async dropOtherReplacements(): Promise<void> {
    const { id, state, remaining } = this.rollout;
    const prefix = state === 'active' && remaining[0] !== undefined ? replacementPrefix(id, remaining[0]) : null;
    for (const { uuid, launch_key } of await pendingReplacements(this.tx.db)) {
      if (prefix !== null && launch_key?.startsWith(prefix)) continue;
      const row = await updateInstance(this.tx.db, uuid, { replaces: null });
      if (isStarting(row.state) && !isHeld(row, this.ctx.clock.nowMs()))
        await this.end(uuid, 'the rollout no longer needs it');
    }
  }

  private async end(uuid: string, reason: string): Promise<void> {
    await endInstance(this.tx, uuid, { cause: 'manual', reason, drain: true });
  }
}
