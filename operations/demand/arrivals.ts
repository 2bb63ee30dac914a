import type { Db } from '../../adapters/postgres/database.js';
import { fact } from '../../adapters/postgres/facts.js';
import {
  type ArrivalRecord,
  doubtAbout,
  estimatedFigures,
  type FleetCount,
  followArrivals,
} from '../../domain/demand/arrivals.js';
import type { Demand } from '../../domain/demand/demand.js';
import type { WorkloadReading } from '../../domain/demand/workload.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import type { DemandView } from '../../domain/views/replies.js';

const recordFact = fact<ArrivalRecord>('arrivals');

/**
 * Follows a source that gives no arrivals, and answers with the figures that the forecast may use. `reading` is null
 * when the source did not answer. Call it with the fleet locked.
 */
export async function estimateArrivals(
  db: Db,
  reading: WorkloadReading | null,
  fleet: FleetCount,
  settings: Settings,
  nowMs: number,
): Promise<Partial<Demand>> {
  const before = await recordFact.read(db);
  if (reading?.flow === undefined) {
    if (before === null) return {};
    const fleet_completed = before.fleet_completed + fleet.completed;
    await recordFact.write(db, reading === null ? { ...before, fleet_completed } : null);
    return {};
  }
  const outside_proofs_hr = settings.outside_proofs_hr ?? reading.figures.outside_proofs_hr;
  const figures = { ...reading.figures, outside_proofs_hr };
  const record = followArrivals(before, { ...reading.flow, figures }, fleet, nowMs);
  await recordFact.write(db, record);
  return doubtAbout(record) === null ? withEstimate(record, reading.figures) : {};
}

function withEstimate(record: ArrivalRecord, given: Pick<Demand, 'completed_last_hour'>): Partial<Demand> {
  const { arrivals, completed_last_hour } = estimatedFigures(record);
  return { arrivals, completed_last_hour: given.completed_last_hour ?? completed_last_hour };
}

/** The estimate so far, also while the forecast does without it. */
export async function showEstimate(db: Db, demand: Demand): Promise<Partial<DemandView>> {
  const record = await recordFact.read(db);
  return record === null ? {} : { ...withEstimate(record, demand), arrivals_estimate: doubtAbout(record) ?? 'used' };
}
