import { lowersLimit } from '../../domain/budget/limits.js';
import { shed } from '../../domain/budget/shedding.js';
import { plural } from '../../domain/format.js';
import { appraiser, outlook } from '../../domain/planner/index.js';
import { parseSettingsPatch } from '../../domain/schemas/settings/index.js';
import type { ConfigPreview } from '../../domain/views/replies.js';
import type { Needs } from '../context.js';
import { filterCheck } from '../market/offers.js';
import { changesOf, invitesStops } from '../settings.js';
import { fleetSnapshot, lastOffers } from './snapshot.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

/** What a change would do, for asking before it sheds machines. */
export async function previewSettings(ctx: Deps, input: unknown): Promise<ConfigPreview> {
  const patch = parseSettingsPatch(input, await filterCheck(ctx));
  const snapshot = await fleetSnapshot(ctx);
  const before = snapshot.config;
  const after = { ...before, ...patch };
  const appraise = appraiser(snapshot);
  const overLimit = lowersLimit(before, after)
    ? shed(
        snapshot.instances,
        after,
        ctx.clock.nowMs(),
        (instance) => appraise.instance(instance).expected_rate,
        snapshot.unadopted,
      )
    : [];
  const going = new Map(overLimit.map(({ instance, why }) => [instance.uuid, why]));
  const doubts: string[] = [];
  if (invitesStops(before, after) && after.autonomy !== 'observe') {
    const { stop, unsettled } = outlook({
      ...snapshot,
      config: after,
      scheduled_changes: undefined,
      config_changed_at: snapshot.now,
      instances: snapshot.instances.map((each) => (going.has(each.uuid) ? { ...each, state: 'draining' } : each)),
      // They shape what is expected of the machines that are starting.
      offers: (await lastOffers(ctx, before)) ?? [],
    });
    for (const { uuid, why } of stop) going.set(uuid, why);
    if (unsettled > 0) {
      doubts.push(
        `Others may go instead, or as well, depending on what ${plural(unsettled, 'new or suspect machine')} will show.`,
      );
    }
    if (snapshot.pauses?.length) doubts.push('While the fleet is paused they may stay.');
    if (after.scaling === 'demand') doubts.push('A change in demand may change who goes.');
  }
  const sheds = snapshot.instances.flatMap(({ uuid, label }) => {
    const why = going.get(uuid);
    return why === undefined ? [] : [{ uuid, label, why }];
  });
  return { changes: changesOf(before, patch), sheds, ...(doubts.length > 0 && { may_change: doubts.join(' ') }) };
}
