import { execute } from './real-postgres.js';

/** The columns of Curio's tables that drover and the fleet file read, and the index that bounds its queries. */
export const curioSchema = `
  CREATE SCHEMA curio;
  SET search_path = curio;
  CREATE TABLE harmony_machines (id serial PRIMARY KEY, host_and_port varchar(300) NOT NULL,
    last_contact timestamptz NOT NULL DEFAULT now(), unschedulable boolean DEFAULT false, gpu float8 NOT NULL DEFAULT 1);
  CREATE TABLE harmony_machine_details (id serial PRIMARY KEY, machine_id integer, machine_name text, tasks text);
  CREATE TABLE harmony_task (id serial PRIMARY KEY, name varchar(16) NOT NULL, owner_id integer,
    posted_time timestamptz NOT NULL DEFAULT now());
  CREATE TABLE harmony_task_history (id serial PRIMARY KEY, task_id integer NOT NULL, name varchar(16) NOT NULL,
    posted timestamptz NOT NULL, work_start timestamptz NOT NULL, work_end timestamptz NOT NULL,
    result boolean NOT NULL, err varchar, completed_by_host_and_port varchar(300) NOT NULL);
  CREATE INDEX ON harmony_task_history (work_end);
  CREATE TABLE proofshare_meta (enabled boolean NOT NULL DEFAULT false);
  CREATE TABLE proofshare_queue (compute_task_id bigint, compute_done boolean NOT NULL DEFAULT false);
  CREATE TABLE sectors_sdr_pipeline (create_time timestamptz NOT NULL DEFAULT now(),
    after_sdr boolean NOT NULL DEFAULT false, after_tree_r boolean NOT NULL DEFAULT false,
    precommit_ready_at timestamptz, after_precommit_msg boolean NOT NULL DEFAULT false,
    after_precommit_msg_success boolean NOT NULL DEFAULT false, seed_epoch bigint, task_id_porep bigint,
    after_porep boolean NOT NULL DEFAULT false, failed boolean NOT NULL DEFAULT false);
  CREATE TABLE sectors_snap_pipeline (task_id_encode bigint, after_encode boolean NOT NULL DEFAULT false,
    task_id_prove bigint, after_prove boolean NOT NULL DEFAULT false, failed boolean NOT NULL DEFAULT false);
  CREATE TABLE sector_location (sector_num bigint NOT NULL);
  CREATE TABLE sectors_meta (sector_num bigint NOT NULL);
  CREATE TABLE storage_path (storage_id varchar PRIMARY KEY, urls varchar);
  CREATE TABLE harmony_config (title varchar(300) NOT NULL, config text NOT NULL);`;

interface Attempt {
  name?: string;
  by?: string;
  taskId?: number;
  postedMinutesAgo?: number;
  endedMinutesAgo?: number;
  /** Makes it a failure. */
  err?: string;
  count?: number;
}

/** Plays Curio's part in a test database. */
export class CurioCluster {
  private lastTaskId = 1_000_000;

  constructor(readonly url: string) {}

  async create(): Promise<this> {
    await execute(this.url, `DROP SCHEMA IF EXISTS curio CASCADE; ${curioSchema}`);
    return this;
  }

  async run(statements: string): Promise<void> {
    await execute(this.url, `SET search_path = curio; ${statements}`);
  }

  addNode(id: number, address: string, name: string, tasks = 'PoRep,UpdateProve,PSProve'): Promise<void> {
    return this.run(`
      INSERT INTO harmony_machines (id, host_and_port) VALUES (${id}, '${address}');
      INSERT INTO harmony_machine_details (machine_id, machine_name, tasks) VALUES (${id}, '${name}', '${tasks}')`);
  }

  addTasks(count: number, name: string, ownerId: number | null = null): Promise<void> {
    return this.run(
      `INSERT INTO harmony_task (name, owner_id) SELECT '${name}', ${ownerId} FROM generate_series(1, ${count})`,
    );
  }

  addAttempts(attempt: Attempt): Promise<void> {
    const { name = 'PoRep', by = 'a:1', endedMinutesAgo = 0, err, count = 1 } = attempt;
    const ago = (minutes: number): string => `now() - ${minutes} * interval '1 minute'`;
    const posted = ago(attempt.postedMinutesAgo ?? endedMinutesAgo);
    const taskId = attempt.taskId ?? `${this.lastTaskId} + n`;
    this.lastTaskId += count;
    return this.run(`
      INSERT INTO harmony_task_history (task_id, name, posted, work_start, work_end, result, err, completed_by_host_and_port)
      SELECT ${taskId}, '${name}', ${posted}, ${posted}, ${ago(endedMinutesAgo)}, ${err === undefined}, '${err ?? ''}', '${by}'
        FROM generate_series(1, ${count}) n`);
  }

  async cordoned(): Promise<unknown[]> {
    const rows = await execute(this.url, 'SELECT host_and_port FROM curio.harmony_machines WHERE unschedulable');
    return rows.map((row) => row.host_and_port);
  }
}
