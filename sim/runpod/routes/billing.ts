import { z } from 'zod';
import { dayMs, hourMs, toIso } from '../../../domain/time.js';
import type { Reply } from '../../market/faults.js';
import type { MarketState } from '../market-state.js';
import { costOf, type Rental } from '../rental.js';
import { type Call, ok, readAs } from '../wire.js';

export const showAccount = ({ records }: MarketState): Reply =>
  ok({ id: records.accountId, email: 'operator@example.com' });

export const showLimits = (marketState: MarketState): Reply =>
  ok({ spendRate: { current: marketState.spendDph(), limit: marketState.spendLimitDph } });

export const listSshKeys = ({ sshKeys }: MarketState): Reply => ok({ keys: sshKeys });

export const showBalance = (marketState: MarketState): Reply =>
  ok({ balanceAmount: marketState.creditUsd(), billingMode: 'PREPAID' });

const time = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const billingQuery = z.object({
  startTime: time,
  endTime: time,
  bucketSize: z.enum(['hour', 'day']).default('day'),
  podId: z.string().optional(),
});

const amountsOf = (gpu: number, disk: number) => ({
  totalAmount: gpu + disk,
  gpuAmount: gpu,
  cpuAmount: 0,
  diskAmount: disk,
});

function recordsOf(rental: Rental, fromMs: number, toMs: number, bucketMs: number) {
  const nowMs = Date.now();
  const firstMs = Math.max(fromMs, Math.floor(rental.createdAtMs / bucketMs) * bucketMs);
  const records = [];
  for (let ms = firstMs; ms < toMs && ms <= (rental.destroyedAtMs ?? nowMs); ms += bucketMs) {
    const { gpu, disk } = costOf(rental, ms, Math.min(ms + bucketMs, nowMs));
    records.push({ podId: rental.id, startTime: toIso(ms), endTime: toIso(ms + bucketMs), ...amountsOf(gpu, disk) });
  }
  return records;
}

/** The range widens to whole buckets. */
export function listCharges(marketState: MarketState, { query }: Call): Reply {
  const { startTime = Date.now() - 30 * dayMs, endTime = Date.now(), bucketSize, podId } = readAs(billingQuery, query);
  const bucketMs = bucketSize === 'hour' ? hourMs : dayMs;
  const [fromMs, toMs] = [Math.floor(startTime / bucketMs) * bucketMs, Math.ceil(endTime / bucketMs) * bucketMs];
  const records = marketState.records.rentals
    .filter(({ id }) => podId === undefined || id === podId)
    .flatMap((rental) => recordsOf(rental, fromMs, toMs, bucketMs));
  const sumOf = (amount: 'gpuAmount' | 'diskAmount'): number =>
    records.reduce((sum, record) => sum + record[amount], 0);
  return ok({
    records,
    metadata: {
      query: { startTime: toIso(fromMs), endTime: toIso(toMs), bucketSize, podId: podId ?? null },
      recordCount: records.length,
      uniquePodCount: new Set(records.map((record) => record.podId)).size,
      totals: amountsOf(sumOf('gpuAmount'), sumOf('diskAmount')),
    },
  });
}
