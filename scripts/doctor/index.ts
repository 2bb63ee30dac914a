import { fleetSettings } from '../../adapters/postgres/fleet.js';
import { anySourceVariable } from '../../domain/demand/sources.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { createRedactor } from '../../operations/instance/node-token.js';
import { type Environment, requireTokenOffLoopback } from '../../workers/environment.js';
import { checkDeadman, checkPager, checkWebhook } from './alerts.js';
import { type Finding, failed, failure, ok, warning } from './finding.js';
import { checkMarkets } from './markets.js';
import { checkNodeUrl } from './node-url.js';
import { checkDatabase, checkTemporal } from './servers.js';
import { checkCurio, checkDemand, checkLlm } from './services.js';

export type Examination = (Finding & { check: string })[];

const demandChecks = { url: 'Demand URL', command: 'Demand command', sql: 'Demand SQL', prometheus: 'Prometheus' };

/** Tries each part for real, and rents nothing. `changes`, a fleet file's, are laid over the stored settings. */
export async function examine(environment: Environment, changes: Partial<Settings>): Promise<Examination> {
  const { fleet = null, databaseId, ownPin, ...database } = await checkDatabase(environment);
  const settings = { ...(fleet === null ? defaultSettings : fleetSettings(fleet)), ...changes };
  const checks: Record<string, Finding | Promise<Finding>> = {
    Variables:
      environment.warnings.length > 0 ? warning(environment.warnings.join(' ')) : ok('None looks like a mistake.'),
    Settings: checkSettings(environment, settings, Object.keys(changes).length > 0),
    ...checkMarkets(environment, settings, fleet),
    LLM: checkLlm(environment, settings),
    Postgres: database,
    Temporal: checkTemporal(environment, databaseId),
    'Node URL': checkNodeUrl(environment, settings, ownPin),
    Curio: checkCurio(environment),
    [demandChecks[environment.demand?.kind ?? 'url']]: checkDemand(environment),
    Webhook: checkWebhook(environment),
    ...(environment.alertPagerUrl !== null && { Pager: checkPager(environment.alertPagerUrl, environment.fleet) }),
    ...(environment.deadmanUrl !== null && { Deadman: checkDeadman(environment.deadmanUrl) }),
  };
  const redact = createRedactor(environment.secrets);
  return Promise.all(
    Object.entries(checks).map(async ([check, finding]) => {
      const { verdict, detail } = await Promise.resolve(finding).catch(failure);
      return { check, verdict, detail: redact(detail) };
    }),
  );
}

async function checkSettings(environment: Environment, settings: Settings, hasFile: boolean): Promise<Finding> {
  requireTokenOffLoopback(environment);
  const hasDemand = environment.curioDbUrl !== null || environment.demand !== null;
  const lacking = [
    settings.target_proofs_hr === 0 && 'target_proofs_hr',
    settings.max_dph === 0 && 'max_dph',
    settings.image === null && 'image',
    settings.run_command === null && settings.onstart === null && 'run_command or onstart',
    settings.scaling === 'demand' && !hasDemand && `${anySourceVariable}, for scaling by demand`,
  ].filter((name) => name !== false);
  if (lacking.length === 0) return ok('There is a target, a budget, an image and something to run.');
  const remedy = hasFile
    ? 'Settings go in the fleet file, and variables in .env.'
    : 'Set them with drover config set, or in a fleet file that you name to this command.';
  return failed(`Not set: ${lacking.join(', ')}. ${remedy}`);
}
