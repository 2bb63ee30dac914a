import { z } from 'zod';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { type OfferRow, offerRow } from './offer-rows.js';
import { isRecord } from './wire.js';

const amount = z.number().nonnegative();

const rowSchema = z
  .looseObject({
    id: z.int().positive(),
    machine_id: z.int(),
    gpu_name: z.string(),
    num_gpus: z.int().min(0).max(1024),
    gpu_ids: z.array(z.number()).nullish(),
    gpu_ram: amount,
    cpu_ram: amount,
    cpu_cores_effective: amount.nullish(),
    disk_space: amount.nullish(),
    dph_base: amount.nullish(),
    dph_total: amount.nullish(),
    storage_cost: amount.nullish(),
    storage_total_cost: amount.nullish(),
    inet_down: amount.nullish(),
    inet_down_cost: amount.nullish(),
    reliability: amount.nullish(),
    reliability2: amount.nullish(),
  })
  .refine((row) => (row.dph_base ?? row.dph_total ?? null) !== null, 'it has neither dph_base nor dph_total');

/** Keeps the row as saved, and fills in what the simulator needs but the row lacks. */
function completed(row: z.infer<typeof rowSchema>): OfferRow {
  const usual = offerRow({ id: row.id, machineId: row.machine_id, numGpus: row.num_gpus });
  return {
    ...usual,
    ...row,
    // Its contract has as long to run as it had when it was saved.
    end_date: typeof row.duration === 'number' ? Date.now() / 1000 + row.duration : null,
    gpu_ids: row.gpu_ids ?? usual.gpu_ids,
    cpu_cores_effective: row.cpu_cores_effective ?? usual.cpu_cores_effective,
    disk_space: row.disk_space ?? usual.disk_space,
    dph_base: row.dph_base ?? (row.dph_total ?? 0) - (row.storage_total_cost ?? 0),
    storage_cost: row.storage_cost ?? 0,
    inet_down: row.inet_down ?? usual.inet_down,
    inet_down_cost: row.inet_down_cost ?? 0,
    reliability2: row.reliability2 ?? row.reliability ?? usual.reliability2,
  };
}

/** Reads Vast's reply to a search, `{offers: […]}`, or the bare array of `vastai search offers --raw`. */
export function readSavedSearch(text: string, fileName: string): OfferRow[] {
  const invalid = (cause: string): DroverError =>
    new DroverError(
      'invalid',
      `Cannot use ${fileName}: ${oneLine(cause, 300)}.\nSave a search with: vastai search offers --raw`,
    );
  let saved: unknown;
  try {
    saved = JSON.parse(text);
  } catch (error) {
    throw invalid(`it is not JSON (${messageOf(error)})`);
  }
  const rows = isRecord(saved) ? saved.offers : saved;
  if (!Array.isArray(rows)) throw invalid('it must hold {"offers": […]} or an array of offers');
  const offers = rows.map((row, index) => {
    const { data, error } = rowSchema.safeParse(row);
    if (data) return completed(data);
    throw invalid(`offer ${index + 1}: ${error.issues.map(({ path, message }) => [...path, message].join(': '))[0]}`);
  });
  // Searches that were saved one after another repeat offers. The last price stands.
  return [...new Map(offers.map((offer) => [offer.id, offer])).values()];
}
