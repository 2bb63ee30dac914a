import { fact } from '../../adapters/postgres/facts.js';
import { billingInstances } from '../../adapters/postgres/instances.js';
import { plural } from '../../domain/format.js';
import type { NodeTls } from '../../domain/instance/node-pin.js';
import { dayMs } from '../../domain/time.js';
import { raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';

/** Each start that changed DROVER_NODE_TLS, oldest first. Before the first it was off. */
const switchesFact = fact<{ atMs: number; tls: NodeTls }[]>('node_tls_switches');
const alertKey = 'node_tls';

/** For the node API's start. A machine keeps the URL and the pin that it was rented with, so a switch cuts it off. */
export async function checkTlsSwitch(ctx: Needs<'fleet' | 'node' | 'webhook'>): Promise<void> {
  const { tls } = ctx.node;
  const switches = (await switchesFact.read(ctx.db)) ?? [];
  if ((switches.at(-1)?.tls ?? 'off') !== tls)
    await switchesFact.write(ctx.db, [...switches, { atMs: ctx.clock.nowMs(), tls }]);

  const tlsAt = (at: string): NodeTls => switches.findLast(({ atMs }) => atMs <= Date.parse(at))?.tls ?? 'off';
  const cutOff = (await billingInstances(ctx.db)).filter(
    ({ state, create_sent_at }) => state !== 'killed' && create_sent_at !== null && tlsAt(create_sent_at) !== tls,
  );
  if (cutOff.length === 0) return void (await resolveAlert(ctx, alertKey));
  const before = tls === 'self' ? 'off' : 'self';
  const labels = cutOff.map(({ label }) => label).join(' ');
  const message = `DROVER_NODE_TLS is ${tls}, which cuts off ${plural(cutOff.length, 'machine')} rented while it was ${before}. Silent machines are killed without a drain. To keep them, restart with DROVER_NODE_TLS=${before} and the earlier DROVER_NODE_URL. Otherwise end them with: drover kill ${labels}`;
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message, expiresInMs: dayMs });
}
