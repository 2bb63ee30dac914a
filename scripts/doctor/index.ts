import { fleetSettings } from '../../adapters/postgres/fleet.js';
import { defaultSettings, type Settings } from '../../domain/schemas/settings/index.js';
import { createRedactor } from '../../operations/instance/node-token.js';
import { type Environment, requireTokenOffLoopback } from '../../workers/environment.js';
import { type Finding, failed, failure, ok, skipped } from './finding.js';
import { checkOffers, checkVast } from './market.js';
import { checkNodeUrl } from './node-url.js';
import { checkDatabase, checkTemporal } from './servers.js';
import { checkCurio, checkDemandUrl, checkLlm, checkWebhook } from './services.js';

export type Examination = (Finding & { check: string })[];

/** Tries each part for real, and rents nothing. `changes` are laid over the settings that the database holds. */
export async function examine(environment: Environment, changes: Partial<Settings>): Promise<Examination> {
  const { fleet = null, databaseId, ...database } = await checkDatabase(environment);
  const settings = { ...(fleet === null ? defaultSettings : fleetSettings(fleet)), ...changes };
  const vast = checkVast(environment, settings, fleet).catch(failure);
  const checks: Record<string, Finding | Promise<Finding>> = {
    Settings: checkSettings(environment, settings),
    Vast: vast,
    Offers: vast.then(({ verdict }) =>
      verdict === 'failed' ? skipped('Fix Vast first.') : checkOffers(environment, settings),
    ),
    LLM: checkLlm(environment, settings),
    Postgres: database,
    Temporal: checkTemporal(environment, databaseId),
    'Node URL': checkNodeUrl(environment, settings),
    Curio: checkCurio(environment),
    'Demand URL': checkDemandUrl(environment),
    Webhook: checkWebhook(environment),
  };
  const redact = createRedactor(environment.secrets);
  return Promise.all(
    Object.entries(checks).map(async ([check, finding]) => {
      const { verdict, detail } = await Promise.resolve(finding).catch(failure);
      return { check, verdict, detail: redact(detail) };
    }),
  );
}

async function checkSettings(environment: Environment, settings: Settings): Promise<Finding> {
  requireTokenOffLoopback(environment);
  const hasDemand = environment.curioDbUrl !== null || environment.demandUrl !== null;
  const lacking = [
    settings.target_proofs_hr === 0 && 'target_proofs_hr',
    settings.max_dph === 0 && 'max_dph',
    settings.image === null && 'image',
    settings.run_command === null && settings.onstart === null && 'run_command or onstart',
    settings.scaling === 'demand' && !hasDemand && 'CURIO_DB_URL or DEMAND_URL, for scaling by demand',
  ].filter((name) => name !== false);
  if (lacking.length === 0) return ok('There is a target, a budget, an image and something to run.');
  return failed(`Not set: ${lacking.join(', ')}. To check a fleet file before it is applied: drover doctor fleet.yaml`);
}
