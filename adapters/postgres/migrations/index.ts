import { fleetMigration } from './0001-fleet.js';
import { agentMigration } from './0002-agent.js';
import { healthMigration } from './0003-health.js';
import { chargesMigration } from './0004-charges.js';
import { samplesMigration } from './0005-samples.js';
import { countersMigration } from './0006-counters.js';
import { coreMigration } from './0007-core.js';
import { processesMigration } from './0008-processes.js';
import { teamMigration } from './0009-team.js';
import { hardwareMigration } from './0010-hardware.js';
import { workMigration } from './0011-work.js';
import { alertsMigration } from './0012-alerts.js';
import { logBytesMigration } from './0013-log-bytes.js';
import { marketChargesMigration } from './0014-market-charges.js';
import { interruptionsMigration } from './0015-interruptions.js';
import { approvalsMigration } from './0016-approvals.js';
import { proofsByDayMigration } from './0018-proofs-by-day.js';
import { cutSearchesMigration } from './0019-cut-searches.js';

/** Statements by migration name, applied in the order of the names. A released migration never changes. */
export const migrations: Record<string, readonly string[]> = {
  '0001-fleet': fleetMigration,
  '0002-agent': agentMigration,
  '0003-health': healthMigration,
  '0004-charges': chargesMigration,
  '0005-samples': samplesMigration,
  '0006-counters': countersMigration,
  '0007-core': coreMigration,
  '0008-processes': processesMigration,
  '0009-team': teamMigration,
  '0010-hardware': hardwareMigration,
  '0011-work': workMigration,
  '0012-alerts': alertsMigration,
  '0013-log-bytes': logBytesMigration,
  '0014-market-charges': marketChargesMigration,
  '0015-interruptions': interruptionsMigration,
  '0016-approvals': approvalsMigration,
  '0018-proofs-by-day': proofsByDayMigration,
  '0019-cut-searches': cutSearchesMigration,
};
