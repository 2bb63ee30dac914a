import { readSettings } from '../../adapters/postgres/fleet.js';
import { type InstanceRow, markBlameless } from '../../adapters/postgres/instances.js';
import { latestHardwareChecks, readVitals, saveVitals } from '../../adapters/postgres/vitals.js';
import { checkHardware, failingAlike, type HardwareCheck, type HardwareReport } from '../../domain/health/hardware.js';
import { hostId } from '../../domain/market/offer.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { dayMs } from '../../domain/time.js';
import { endAlert, raiseAlert, resolveAlert } from '../alerts/alerts.js';
import type { Needs } from '../context.js';
import { submitReport } from '../instance/reports.js';

type Deps = Needs<'fleet' | 'instanceWorkflows' | 'markets' | 'temporal' | 'webhook'>;

const alertKey = 'health:hardware_check';
const checksCompared = 20;

/** Compares a new machine with what was rented, and ends it if it falls short. Answers whether it may go on. */
export async function admitHardware(ctx: Deps, row: InstanceRow, report: HardwareReport): Promise<boolean> {
  if (row.state !== 'loading') return true;
  const settings = await readSettings(ctx.db);
  const { verdict, detail } = await recordHardware(ctx, row, report, settings);
  if (verdict !== 'short' || settings.hardware_check === 'warn') {
    await (verdict === 'short'
      ? endAlert(ctx, alertKey, 'hardware_check=warn lets such machines start')
      : resolveAlert(ctx, alertKey));
    return true;
  }
  await submitReport(ctx, row, { step: 'failed', message: `the hardware check failed: ${detail}` });
  await doubtTheCheck(ctx);
  return false;
}

/** The first report stands, so a host cannot try figures until some pass. */
async function recordHardware(
  ctx: Deps,
  { uuid, offer, spec }: InstanceRow,
  report: HardwareReport,
  { params_gb }: Settings,
): Promise<HardwareCheck> {
  const earlier = (await readVitals(ctx.db, uuid)).hardware;
  if (earlier !== null) return earlier;
  const hardware = checkHardware(report, {
    offer,
    diskGb: spec.disk_gb,
    downloadGb: spec.params_command ? params_gb : 0,
  });
  await saveVitals(ctx.db, uuid, { hardware });
  return hardware;
}

/** Machines go on being refused, since the image may really hide their GPUs. `max_failed_launches` bounds the cost. */
async function doubtTheCheck(ctx: Deps): Promise<void> {
  const latest = await latestHardwareChecks(ctx.db, checksCompared);
  const alike = failingAlike(latest.map((each) => ({ ...each, host: hostId(each.offer) })));
  if (alike === null) return;
  const { part, machines } = alike;
  await markBlameless(
    ctx.db,
    machines.map(({ uuid }) => uuid),
  );
  const message = `The last ${machines.length} new machines all failed the check of their ${part} (${machines[0]?.hardware.detail}), so the fault is probably the check's or the image's, and no host is blamed. To let such machines start: drover config set hardware_check=warn`;
  await raiseAlert(ctx, { key: alertKey, severity: 'critical', message, expiresInMs: dayMs });
}
