import { arrivalBucketSeconds } from '../../domain/demand/demand.js';
import type { Query } from './connection.js';

const horizonSeconds = 12 * 3600;
const measuredSeconds = 6 * 3600;
const mainnetGenesis = 1_598_306_400;
const epochSeconds = 30;
/** From a precommit on chain until its seed can be used: 150 epochs, and 3 for confidence. */
const seedSeconds = 153 * epochSeconds;
const confirmationSeconds = 300;
/** Curio's default timeout for a batch of precommits. */
const batchSeconds = 4 * 3600;
/** For a stage that the cluster has not run lately. */
const assumedSeconds = { SDR: 4 * 3600, TreeRC: 1800, UpdateEncode: 900 };

export interface Pipelines {
  /** Sectors that could be proved now but have no task: Curio makes none while no prover is alive or has room. */
  ready: number;
  /** Sectors whose proof task used up its attempts. No prover will get them until the operator restarts them. */
  stuck: number;
  /** Proofs that will become ready in each 5 minutes from now. */
  upcoming: number[];
}

interface Due {
  /** Buckets from now. -1 is ready. */
  bucket: number;
  sectors: number;
}

type Stages = Record<keyof typeof assumedSeconds, { seconds: number; finished: number }>;

export async function readPipelines(query: Query, nowMs: number): Promise<Pipelines> {
  const stages = await measureStages(query, nowMs);
  const sealing = await sealingDue(query, nowMs, stages);
  const [counts] = await query<{ ready: number; encoding: number; stuck: number }>(
    `SELECT count(*) FILTER (WHERE after_encode AND task_id_prove IS NULL)::int AS ready,
            count(*) FILTER (WHERE NOT after_encode AND NOT ${isDangling('task_id_encode')})::int AS encoding,
            (count(*) FILTER (WHERE ${isDangling('task_id_prove')})
              + (SELECT count(*) FROM sectors_sdr_pipeline
                  WHERE NOT failed AND NOT after_porep AND ${isDangling('task_id_porep')}))::int AS stuck
       FROM sectors_snap_pipeline WHERE NOT failed AND NOT after_prove`,
  );
  const { ready = 0, encoding = 0, stuck = 0 } = counts ?? {};
  const due = [...sealing, ...encodingDue(encoding, stages.UpdateEncode)];
  const sectorsIn = (bucket: number): number =>
    due.reduce((n, each) => n + (each.bucket === bucket ? each.sectors : 0), 0);
  const length = Math.max(-1, ...due.map((each) => each.bucket)) + 1;
  return { ready: ready + sectorsIn(-1), stuck, upcoming: Array.from({ length }, (_, bucket) => sectorsIn(bucket)) };
}

const isDangling = (column: string): string =>
  `(${column} IS NOT NULL AND ${column} NOT IN (SELECT id FROM harmony_task))`;

async function measureStages(query: Query, nowMs: number): Promise<Stages> {
  const rows = await query<{ name: string; seconds: number; finished: number }>(
    `SELECT name, avg(date_part('epoch', work_end - work_start)) AS seconds, count(*)::int AS finished
       FROM harmony_task_history WHERE work_end > $2 AND name = ANY($1) AND result GROUP BY name`,
    [Object.keys(assumedSeconds), new Date(nowMs - measuredSeconds * 1000)],
  );
  const stage = (name: keyof Stages): Stages['SDR'] =>
    rows.find((row) => row.name === name && row.seconds > 0) ?? { seconds: assumedSeconds[name], finished: 0 };
  return { SDR: stage('SDR'), TreeRC: stage('TreeRC'), UpdateEncode: stage('UpdateEncode') };
}

/** A sector with a task id is left out: it is among the tasks, stuck, or having its proof bought on the market. */
function sealingDue(query: Query, nowMs: number, stages: Stages): Promise<Due[]> {
  const afterBatch = confirmationSeconds + seedSeconds;
  return query(
    `SELECT CASE WHEN wait <= 0 THEN -1 ELSE floor(wait / ${arrivalBucketSeconds})::int END AS bucket,
            count(*)::int AS sectors
       FROM (SELECT CASE
               WHEN after_precommit_msg_success
                 THEN least(${mainnetGenesis} + ${epochSeconds} * (seed_epoch + 3) - $1::float8, ${seedSeconds})
               WHEN after_precommit_msg THEN ${afterBatch}
               WHEN after_tree_r
                 THEN greatest(0, coalesce(date_part('epoch', precommit_ready_at) - $1, 0) + ${batchSeconds}) + ${afterBatch}
               WHEN after_sdr THEN $3::float8 + ${batchSeconds + afterBatch}
               ELSE greatest(0, date_part('epoch', create_time) + $2::float8 - $1) + $3 + ${batchSeconds + afterBatch}
             END AS wait
               FROM sectors_sdr_pipeline WHERE NOT failed AND NOT after_porep AND task_id_porep IS NULL) owed
      WHERE wait < ${horizonSeconds} GROUP BY 1`,
    [nowMs / 1000, stages.SDR.seconds, stages.TreeRC.seconds],
  );
}

/** A backlog of snap sectors comes out at the pace that the cluster has been encoding, not all at once. */
function encodingDue(sectors: number, { seconds, finished }: Stages['UpdateEncode']): Due[] {
  const perBucket = Math.max(finished / measuredSeconds, 1 / seconds) * arrivalBucketSeconds;
  const doneAfter = (buckets: number): number => Math.min(sectors, Math.floor(buckets * perBucket + 1e-9));
  return Array.from({ length: horizonSeconds / arrivalBucketSeconds }, (_, bucket) => ({
    bucket,
    sectors: doneAfter(bucket + 1) - doneAfter(bucket),
  })).filter((due) => due.sectors > 0);
}
