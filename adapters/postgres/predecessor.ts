import { sql } from 'kysely';
import type { Interruption, ResumePoint } from '../../domain/instance/interruptions.js';
import type { State } from '../../domain/instance/lifecycle.js';
import type { Machine, MarketFields } from '../../domain/market/provider.js';
import type { ReleasedOffer } from '../../domain/views/released.js';
import type { Db } from './database.js';

export interface ListedInstance {
  uuid: string;
  runner_id: number;
  label: string;
  market: string;
  market_id: string | null;
  state: State;
  resume_to: ResumePoint | null;
  bid_dph: number | null;
  interruptions: Interruption[];
  destroyed_at: string | null;
  offer: ReleasedOffer;
  min_rate: number | null;
  bench_rate: number | null;
  launched_at: string;
  /** Null while it has not registered. */
  registered_at: string | null;
  param_done_at: string | null;
  bench_done_at: string | null;
  killed_at: string | null;
  kill_reason: string | null;
  ssh: Machine['ssh'];
  fields: MarketFields | null;
  /** All that it has ever sent. */
  log_lines: number;
}

/** Every billing instance and the last `ended` that were killed since `since`, by falling runner id. */
export async function listedInstances(db: Db, since: string, ended: number): Promise<ListedInstance[]> {
  const { rows } = await sql<ListedInstance>`
    with listed as (
      select * from instances where destroyed_at is null
      union all
      (select * from instances where destroyed_at >= ${since} and market_id is not null order by destroyed_at desc limit ${ended})
    )
    select uuid, runner_id, label, market, market_id, state, offer, min_rate, bench_rate, launched_at, killed_at, kill_reason,
      resume_to, bid_dph, interruptions, destroyed_at,
      coalesce(steps.registered_at, running_at) as registered_at, steps.param_done_at, steps.bench_done_at,
      ssh, fields, coalesce(last_seq, 0) as log_lines
    from listed
    left join machines using (uuid)
    left join log_heads using (uuid)
    cross join lateral (
      select min(at) filter (where to_state = 'registered') as registered_at,
        min(at) filter (where to_state = 'params_done') as param_done_at,
        min(at) filter (where to_state = 'bench_done') as bench_done_at
      from events where events.uuid = listed.uuid
    ) as steps
    order by runner_id desc`.execute(db);
  return rows;
}
