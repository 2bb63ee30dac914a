import { fact } from '../../adapters/postgres/facts.js';
import { plural } from '../../domain/format.js';
import type { Examined } from '../../domain/health/fleet-health.js';
import { hasMissedTasks, judgeProof, type Proof, type WorkAround } from '../../domain/health/proof.js';
import { contradictsMarket, type Symptom } from '../../domain/health/symptoms.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { unitWords } from '../../domain/unit.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { outcomeFor } from './outcome.js';

type Deps = Needs<'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

const overruled = ({ symptoms }: Examined): Symptom | undefined =>
  symptoms.find(({ hasLasted, isOverruled }) => hasLasted && isOverruled);

/** Alerts on the machines that are kept although one of their signs says that they are dead. */
export async function warnOfSpared(ctx: Deps, examined: readonly Examined[], settings: Settings): Promise<void> {
  const beating = examined.filter((each) => contradictsMarket(each, settings, ctx.clock.nowMs()));
  await follow(
    ctx,
    'health:shown_down',
    examined,
    beating,
    ({ instance: { label }, down }) =>
      `Heartbeats still come from ${plural(beating.length, 'machine')} that the market shows as down (${label}: ${down?.text}). They are kept while the heartbeats last. See: drover health ${label}`,
  );
  const { many } = unitWords(settings.unit);
  const working = examined.filter(overruled);
  await follow(
    ctx,
    'health:still_working',
    examined,
    working,
    (first) =>
      `The queue still counts ${many} from ${plural(working.length, 'machine')} that would otherwise be killed (${first.instance.label}: ${overruled(first)?.text}). They are kept while the ${many} last. See: drover health ${first.instance.label}`,
  );
}

/**
 * A new machine that takes no task is not slow while the others keep the queue empty, and the planner stops none of them
 * for it. A rollout judges its own replacements, and an unmatched machine has an alert of its own.
 */
export async function warnOfIdle(
  ctx: Deps,
  examined: readonly Examined[],
  work: WorkAround,
  settings: Settings,
): Promise<void> {
  const proofOf = (each: Examined): Proof => judgeProof(each, work, settings, ctx.clock.nowMs());
  const idle = examined.filter((each) => {
    const { instance, vitals, symptoms } = each;
    const isCovered = symptoms.length > 0 || instance.replaces != null || vitals.match_problem !== null;
    const isCounted = work.isCounted(each);
    return instance.unproven && !isCovered && isCounted && hasMissedTasks(each) && proofOf(each).kind === 'disproved';
  });
  await follow(
    ctx,
    'health:idle',
    examined,
    idle,
    ({ instance: { label } }) =>
      `No task has been counted for ${plural(idle.length, 'new machine')}, such as ${label}, although there has been work. No other machine is stopped in favour of those. Read: drover logs ${label}, or end it with: drover kill ${label}`,
  );
}

/** The alert stays open until its machines are sound again, or gone. */
async function follow(
  ctx: Deps,
  key: string,
  examined: readonly Examined[],
  machines: readonly Examined[],
  messageAbout: (first: Examined) => string,
): Promise<void> {
  const membersFact = fact<string[]>(`members:${key}`);
  const before = (await membersFact.read(ctx.db)) ?? [];
  if (machines[0] !== undefined) {
    const members = new Set([...before, ...machines.map(({ instance }) => instance.uuid)]);
    if (members.size > before.length) await membersFact.write(ctx.db, [...members].slice(-1000));
    return raiseAlert(ctx, { key, severity: 'warning', message: messageAbout(machines[0]) });
  }
  if (examined.some(({ instance, symptoms }) => symptoms.length > 0 && before.includes(instance.uuid))) return;
  const outcome = await outcomeFor(ctx, before);
  if (outcome.kind === 'pending') return;
  await (outcome.kind === 'lost' ? endAlert(ctx, key, outcome.text) : resolveAlert(ctx, key));
  if (before.length > 0) await membersFact.write(ctx.db, null);
}
