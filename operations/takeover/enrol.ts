import { json } from '../../adapters/postgres/database.js';
import { insertEvent } from '../../adapters/postgres/events.js';
import { type InstanceRow, insertInstance } from '../../adapters/postgres/instances.js';
import { openLedgerEntry } from '../../adapters/postgres/ledger.js';
import { saveMachines } from '../../adapters/postgres/machines.js';
import { saveVitals } from '../../adapters/postgres/vitals.js';
import { instanceNotice } from '../../domain/agent/notification.js';
import { adoptedHardware } from '../../domain/health/hardware.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { instanceFor } from '../../domain/takeover/room.js';
import type { Adoptee } from '../../domain/takeover/takeover.js';
import type { Transaction } from '../transaction.js';

/** Gives a live machine its row, timeline, ledger entry and notification. The ledger counts from now, or from its start if this installation rented it. */
export async function enrol(
  tx: Transaction,
  adoptee: Adoptee,
  { source, isOwnFleet }: { source: string; isOwnFleet?: boolean },
  settings: Settings,
): Promise<InstanceRow> {
  const { machine, uuid, state, runnerId, tokenHash } = adoptee;
  const now = tx.clock.now();
  const { launched_at, running_at, bench_rate, download_usd, bid_dph, interruptions } = instanceFor(
    adoptee,
    settings,
    now,
  );
  const reason = `adopted from ${source} as ${state}`;
  const row = await insertInstance(tx.db, {
    uuid,
    ...(runnerId !== null && { runner_id: runnerId }),
    launched_by: 'operator',
    launch_reason: reason,
    state,
    offer: json(machine.offer),
    quoted_dph: machine.offer.dph,
    spec: json(adoptee.spec),
    min_rate: adoptee.minRate,
    download_usd,
    market: machine.offer.market,
    market_id: machine.id,
    label: machine.name,
    token_hash: tokenHash,
    tokenless: tokenHash === null,
    launched_at,
    create_sent_at: launched_at,
    state_since: now,
    running_at,
    bid_dph,
    interruptions: json(interruptions),
    // A runner repeats the reports that it owes, so an outbid one may have come any distance.
    resume_to: state === 'outbid' ? 'loading' : 'running',
    bench_rate,
  });

  let previous: State | null = null;
  for (const { state: reached, at } of adoptee.history) {
    await insertEvent(tx.db, { uuid, at, from_state: previous, to_state: reached, reason: `reported to ${source}` });
    previous = reached;
  }
  await insertEvent(tx.db, { uuid, at: now, from_state: previous, to_state: state, reason });
  await openLedgerEntry(tx.db, row, isOwnFleet ? launched_at : now);
  await saveMachines(tx.db, [{ uuid, machine: { ...machine, status: tx.redact(machine.status) } }], now);
  await saveVitals(tx.db, uuid, { hardware: adoptedHardware });
  await tx.notify(instanceNotice(row, null, reason));
  tx.wake({ row, reason });
  return row;
}
