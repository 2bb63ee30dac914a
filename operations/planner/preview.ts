import { lowersLimit } from '../../domain/budget/limits.js';
import { freezeOn } from '../../domain/budget/pauses.js';
import { shed } from '../../domain/budget/shedding.js';
import { stayingUsage } from '../../domain/budget/usage.js';
import { oneLine, plural } from '../../domain/format.js';
import { deadlineMs } from '../../domain/instance/deadline.js';
import type { Instance } from '../../domain/instance/instance.js';
import { appraiser, outlook } from '../../domain/planner/index.js';
import { parseSettingsPatch, type Settings } from '../../domain/schemas/settings/index.js';
import type { ConfigPreview } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { filterCheck } from '../market/offers.js';
import { changesOf, invitesStops } from '../settings.js';
import { type FleetSnapshot, fleetSnapshot, lastOffers } from './snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'llm' | 'markets' | 'node' | 'webhook' | 'workload'>;

interface Shedding {
  /** Why, by uuid. */
  going: Map<string, string>;
  doubts: (string | false)[];
}

const nobody: Shedding = { going: new Map(), doubts: [] };

function overLimits(snapshot: FleetSnapshot, after: Settings): Shedding {
  if (!lowersLimit(snapshot.config, after)) return nobody;
  const { instances, now, unadopted } = snapshot;
  const appraise = appraiser(snapshot);
  const over = shed(instances, after, Date.parse(now), (each) => appraise.instance(each).expected_rate, unadopted);
  const awaitsBenchmark = instances.some(({ state, bench_rate }) => state !== 'killed' && bench_rate === null);
  const mayReorder = over.length > 0 && after.scale_down_delay > 0 && awaitsBenchmark;
  return {
    going: new Map(over.map(({ instance, why }) => [instance.uuid, why])),
    doubts: [mayReorder && 'A benchmark during scale_down_delay may change who goes.'],
  };
}

function overGoal(ctx: Deps, snapshot: FleetSnapshot, after: Settings, gone: Shedding['going']): Shedding {
  if (!invitesStops(snapshot.config, after) || after.autonomy === 'observe') return nobody;
  const { stop, unsettled } = outlook({
    ...snapshot,
    config: after,
    scheduled_changes: undefined,
    config_changed_at: snapshot.now,
    instances: snapshot.instances.map((each) => (gone.has(each.uuid) ? { ...each, state: 'draining' } : each)),
  });
  const going = new Map(stop.map(({ uuid, why }) => [uuid, why]));
  const showing = `depending on what ${plural(unsettled, 'new or suspect machine')} will show.`;
  if (going.size === 0) return { going, doubts: [unsettled > 0 && `Machines may go later, ${showing}`] };

  const isFrozen = ({ uuid, market }: Instance): boolean =>
    going.has(uuid) && freezeOn(snapshot.pauses ?? [], market) !== null;
  const frozen = snapshot.instances.filter(isFrozen).length;
  const doubts = [
    frozen > 0 && `The fleet is paused, so ${plural(frozen, 'surplus machine')} will stay until that ends.`,
    after.autonomy === 'approve' && 'Each surplus machine stays until you approve its stop.',
    unsettled > 0 && `Others may go instead, or as well, ${showing}`,
    ctx.llm !== null && "This is the planner's choice, and the model may make another.",
    after.scaling === 'demand' && 'A change in demand may change who goes.',
    after.schedule.length > 0 && 'Some stay if the schedule is about to need them.',
    after.max_parked > 0 && 'Some may be parked, and still cost their disks.',
  ];
  return { going, doubts };
}

/** These are no sheds: a timeout does not wait for `scale_down_delay`, and no command asks about it. */
function timingOut({ instances, config, now }: FleetSnapshot, after: Settings): string | false {
  const isOverdue = ({ held_until = null, ...instance }: Instance, settings: Settings): boolean => {
    const dueMs = deadlineMs({ ...instance, held_until, create_sent_at: null, extended_until: null }, settings);
    return dueMs !== null && dueMs <= Date.parse(now);
  };
  const labels = instances
    .filter((each) => isOverdue(each, after) && !isOverdue(each, config))
    .map(({ label }) => label);
  return (
    labels.length > 0 && `${plural(labels.length, 'machine')} may time out at once: ${oneLine(labels.join(', '), 200)}.`
  );
}

/** What a change would do to this fleet. The snapshot's offers shape what is expected of machines that are starting. */
export function previewOf(ctx: Deps, snapshot: FleetSnapshot, patch: Partial<Settings>): ConfigPreview {
  const { config, instances, now, unadopted } = snapshot;
  const after = { ...config, ...patch };
  // The monitor sheds for a limit without looking at offers.
  const limits = overLimits({ ...snapshot, offers: [] }, after);
  const goal = overGoal(ctx, snapshot, after, limits.going);
  const going = new Map([...limits.going, ...goal.going]);
  const sheds = instances.flatMap(({ uuid, label }) => {
    const why = going.get(uuid);
    return why === undefined ? [] : [{ uuid, label, why }];
  });
  const others = instances.filter(({ uuid }) => !going.has(uuid));
  const doubts = [timingOut(snapshot, after), ...goal.doubts, ...limits.doubts].filter(Boolean).join(' ');
  return {
    changes: changesOf(config, patch),
    sheds,
    ...(sheds.length > 0 && { dph_after: stayingUsage(others, after, Date.parse(now), unadopted).dph }),
    ...(doubts !== '' && { may_change: doubts }),
  };
}

/** What a change would do, for asking before it sheds machines. */
export async function previewSettings(ctx: Deps, input: unknown): Promise<ConfigPreview> {
  const patch = parseSettingsPatch(input, await filterCheck(ctx));
  const snapshot = await fleetSnapshot(ctx);
  return previewOf(ctx, { ...snapshot, offers: (await lastOffers(ctx, snapshot.config)) ?? [] }, patch);
}
