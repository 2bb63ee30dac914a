import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { openCurioDatabase } from '../../../adapters/curio/connection.js';
import { createCurioWorkload } from '../../../adapters/curio/index.js';
import type { DemandFigures, Workload } from '../../../domain/demand/workload.js';
import { checkCurio } from '../../../scripts/doctor/services.js';
import type { Environment } from '../../../workers/environment.js';
import { CurioCluster } from '../../support/curio.js';
import { execute, freePort, freshDatabase, hasRealPostgres, type TestDatabase } from '../../support/servers.js';

const columnsFile = join(process.env.DROVER_TEST_DATA ?? '', 'curio-columns.json');
const sum = (numbers: number[] = []): number => numbers.reduce((total, n) => total + n, 0);
const epochIn = (minutes: number): number => Math.floor((Date.now() / 1000 + minutes * 60 - 1_598_306_400) / 30);
const raise = (code: string): string => `RAISE 'Restart read required' USING ERRCODE = '${code}'`;
const doctor = (curioDbUrl: string) => checkCurio({ curioDbUrl } as Environment);

describe.skipIf(!hasRealPostgres)("Curio's database (needs a Postgres server)", () => {
  let database: TestDatabase;
  let curio: CurioCluster;
  let workload: Workload;
  const figures = async (): Promise<DemandFigures> => (await workload.read(null)).figures;

  function connect(change: (url: URL) => void): Workload {
    const url = new URL(database.url);
    change(url);
    const other = createCurioWorkload(url.href);
    onTestFinished(() => other.close());
    return other;
  }

  beforeAll(async () => {
    database = await freshDatabase('postgres');
    workload = createCurioWorkload(database.url);
  });
  beforeEach(async () => {
    curio = await new CurioCluster(database.url).create();
  });
  afterAll(async () => {
    await workload.close();
    await database.drop();
  });

  it('reads an empty cluster as no demand', async () => {
    const reading = await workload.read(null);
    expect(reading.figures).toMatchObject({ pending: 0, running: 0, arrivals: [0], upcoming: [], saturated: false });
    expect(reading.provers).toEqual([]);
  });

  it("counts proof tasks only, and takes a dead node's tasks as pending", async () => {
    await curio.addNode(1, 'a:1', 'C.1');
    await curio.addNode(2, 'b:1', 'C.2');
    await curio.run(`UPDATE harmony_machines SET last_contact = now() - interval '20 minutes' WHERE id = 2`);
    await curio.addTasks(3, 'PoRep');
    await curio.addTasks(2, 'UpdateProve', 1);
    await curio.addTasks(1, 'PSProve', 2);
    await curio.addTasks(7, 'WdPost');
    expect(await figures()).toMatchObject({ pending: 4, running: 2 });
  });

  it('takes proofs that a node has claimed beyond three a GPU as pending, and as waiting for that node', async () => {
    for (const id of [1, 2, 3]) await curio.addNode(id, `node:${id}`, `C.${id}`);
    await curio.run('UPDATE harmony_machines SET gpu = CASE id WHEN 1 THEN 0 WHEN 2 THEN 4 ELSE 1 END');
    await curio.addTasks(6, 'PoRep', 1);
    await curio.addTasks(4, 'PSProve', 1);
    await curio.addTasks(10, 'PoRep', 2);
    await curio.addTasks(3, 'PoRep', 3);
    const { figures, provers } = await workload.read(null);
    expect(figures).toMatchObject({ pending: 7, running: 16 });
    expect(provers.filter((prover) => prover.hasWorkWaiting).map((prover) => prover.name)).toEqual(['C.1']);
  });

  it('sees sectors that are ready although no prover is alive to make their tasks', async () => {
    await curio.run(`
      INSERT INTO sectors_snap_pipeline (after_encode) VALUES (true), (true);
      INSERT INTO sectors_sdr_pipeline (after_precommit_msg_success, seed_epoch) VALUES (true, ${epochIn(-10)})`);
    expect(await figures()).toMatchObject({ pending: 3, upcoming: [] });
  });

  it('leaves out sectors that have a task, are stuck, have failed or buy their proof on the market', async () => {
    await curio.run(`
      INSERT INTO harmony_task (id, name) VALUES (1, 'UpdateProve'), (2, 'PSClientPoll');
      INSERT INTO sectors_snap_pipeline (after_encode, task_id_prove, failed)
        VALUES (true, 1, false), (true, 2, false), (true, 99, false), (true, null, true);
      INSERT INTO sectors_sdr_pipeline (after_precommit_msg_success, seed_epoch, task_id_porep) VALUES (true, 1, 98)`);
    expect(await figures()).toMatchObject({ pending: 1, warnings: [expect.stringContaining('2 sectors')] });
  });

  it('forecasts each sealing sector from its stage, with the durations that the cluster shows', async () => {
    await curio.addAttempts({ name: 'SDR', postedMinutesAgo: 60 });
    await curio.run(`
      INSERT INTO sectors_sdr_pipeline (after_precommit_msg_success, seed_epoch) VALUES (true, ${epochIn(31)});
      INSERT INTO sectors_sdr_pipeline (after_precommit_msg) VALUES (true), (true);
      INSERT INTO sectors_sdr_pipeline (after_tree_r, precommit_ready_at) VALUES (true, now() - interval '3 hours');
      INSERT INTO sectors_sdr_pipeline DEFAULT VALUES`);
    const { upcoming = [] } = await figures();
    const minutes = upcoming.flatMap((sectors, bucket) => new Array(sectors).fill(bucket * 5));
    expect(minutes).toEqual([30, 80, 80, 60 + 80, 60 + 30 + 240 + 80]);
  });

  it('spreads a backlog of snap sectors at the pace of the encoders', async () => {
    await curio.addAttempts({ name: 'UpdateEncode', postedMinutesAgo: 70, endedMinutesAgo: 60, count: 144 });
    await curio.run('INSERT INTO sectors_snap_pipeline (after_encode) SELECT false FROM generate_series(1, 7)');
    expect((await figures()).upcoming).toEqual([2, 2, 2, 1]);
  });

  it("counts the market's work once, and calls a backlog that stays full saturated", async () => {
    await curio.addNode(1, 'a:1', 'C.1');
    await curio.run('INSERT INTO proofshare_meta VALUES (true)');
    const quiet = await workload.read(null);
    await curio.addTasks(4, 'PSProve');
    await curio.run('INSERT INTO proofshare_queue (compute_task_id) VALUES (1), (2), (3), (4), (null), (null)');
    const refilled = await workload.read(quiet.bookmark);
    expect(refilled.figures).toMatchObject({ pending: 6, saturated: false, warnings: [] });
    expect((await workload.read(refilled.bookmark)).figures.saturated).toBe(true);
  });

  it('warns that the market shows no demand while it has no prover', async () => {
    await curio.run('INSERT INTO proofshare_meta VALUES (true)');
    expect((await figures()).warnings).toEqual([expect.stringContaining('min_proofs_hr')]);
  });

  it('counts a task as one arrival however many attempts it took, back to where the history begins', async () => {
    await curio.addAttempts({ taskId: 1, postedMinutesAgo: 62, endedMinutesAgo: 50, err: 'boom', count: 2 });
    await curio.addAttempts({ taskId: 1, postedMinutesAgo: 62, endedMinutesAgo: 40 });
    await curio.addAttempts({ taskId: 2, postedMinutesAgo: 32, endedMinutesAgo: 20, err: 'boom', count: 3 });
    await curio.addAttempts({ taskId: 3, err: 'preempted' });
    await curio.run(`INSERT INTO harmony_task (id, name) VALUES (3, 'PoRep')`);
    expect(await figures()).toMatchObject({
      arrivals: [1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1],
      completed_last_hour: 1,
      failed_last_hour: 5,
    });
  });

  it('goes back no more than a week', async () => {
    await curio.addAttempts({ endedMinutesAgo: 8 * 24 * 60 });
    await curio.addAttempts({ endedMinutesAgo: 6 * 24 * 60 });
    const { arrivals } = await figures();
    expect([arrivals.length, sum(arrivals)]).toEqual([2016, 1]);
  });

  it('counts each proof once across readings, even one stamped late by a slow clock', async () => {
    await curio.addNode(1, 'a:1', 'C.1');
    await curio.addAttempts({ endedMinutesAgo: 40, count: 2 });
    await curio.addAttempts({ count: 3 });
    const first = await workload.read(null);
    await curio.addAttempts({ endedMinutesAgo: 4 });
    await curio.addAttempts({ err: 'boom' });
    const second = await workload.read(JSON.parse(JSON.stringify(first.bookmark)));
    const third = await workload.read(second.bookmark);
    expect([first, second, third].map(({ provers }) => [provers[0]?.completed, provers[0]?.failed])).toEqual([
      [5, 0],
      [1, 1],
      [0, 0],
    ]);
    expect(sum(third.figures.arrivals)).toBe(7);
  });

  it('says that work waits only for nodes that could take it', async () => {
    await curio.addNode(1, 'a:1', 'C.1');
    await curio.addNode(2, 'b:1', 'C.2', 'PSProve');
    await curio.addNode(3, 'c:1', 'C.3');
    await workload.cordon?.close('c:1');
    await curio.addTasks(1, 'PoRep');
    const { provers } = await workload.read(null);
    expect(provers.filter((prover) => prover.hasWorkWaiting).map((prover) => prover.name)).toEqual(['C.1']);
  });

  it('cordons one node, and counts its tasks without the background one that never ends', async () => {
    await curio.addNode(1, 'a:1', 'C.1');
    await curio.addNode(2, 'b:1', 'C.2');
    await curio.run('UPDATE harmony_machines SET unschedulable = NULL');
    await curio.addTasks(2, 'PSProve', 1);
    await curio.addTasks(1, 'bg:PShareRequest', 1);
    expect(await workload.cordon?.close('a:1')).toEqual({ tasks: 2, wasOpen: true });
    expect(await workload.cordon?.close('a:1')).toEqual({ tasks: 2, wasOpen: false });
    expect(await workload.cordon?.close("b:1' OR ''='")).toEqual({ tasks: 0, wasOpen: false });
    expect(await curio.cordoned()).toEqual(['a:1']);
  });

  it('reads in the one mode that YugabyteDB never restarts', async () => {
    await curio.run(`
      CREATE FUNCTION restart() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
        IF (current_setting('transaction_isolation'), current_setting('transaction_read_only'),
            current_setting('transaction_deferrable')) <> ('serializable', 'on', 'on') THEN ${raise('40001')}; END IF;
        RETURN true;
      END $$;
      DROP TABLE proofshare_meta;
      CREATE VIEW proofshare_meta AS SELECT restart() AS enabled`);
    expect((await figures()).warnings).toEqual([expect.stringContaining('The proof market is on')]);
  });

  it.each([
    ['40001', 2, 3, /^read$/],
    ['40P01', 1, 2, /^read$/],
    ['40001', 99, 4, /Restart read required.*clocks agree/],
    ['57014', 1, 1, /overloaded/],
  ])('meets error %s in %d attempts at a reading, and makes %d', async (code, failures, expected, outcome) => {
    const connection = openCurioDatabase(database.url);
    onTestFinished(() => connection.close());
    let attempts = 0;
    const reading = connection.read(async (query) => {
      await query('SELECT 1 FROM harmony_task');
      if (++attempts <= failures) await query(`DO $$ BEGIN ${raise(code)}; END $$`);
      return 'read';
    });
    expect(await reading.catch(String)).toMatch(outcome);
    expect(attempts).toBe(expected);
  });

  it('cordons again when the commit meets a conflict, and still knows that the node was open', async () => {
    await curio.addNode(1, 'a:1', 'C.1');
    await curio.run(`
      CREATE SEQUENCE commits;
      CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('commits') = 1 THEN ${raise('40001')}; END IF;
        RETURN NULL;
      END $$;
      CREATE CONSTRAINT TRIGGER conflict AFTER UPDATE ON harmony_machines INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION conflict()`);
    expect(await workload.cordon?.close('a:1')).toEqual({ tasks: 0, wasOpen: true });
    expect(await curio.cordoned()).toEqual(['a:1']);
  });

  it.each(['sector_location', 'sectors_meta'])('has doctor warn once %s lists a sector', async (table) => {
    expect(await doctor(database.url)).toEqual({ verdict: 'ok', detail: 'Tasks: 0 pending, 0 running.' });
    await curio.run(`INSERT INTO ${table} VALUES (1)`);
    const detail = expect.stringMatching(/^This cluster holds sectors.*unindex.*docs\/curio.md.*0 pending/);
    expect(await doctor(database.url)).toEqual({ verdict: 'warning', detail });
  });

  it('names a missing table', async () => {
    await curio.run('DROP TABLE proofshare_queue');
    await expect(figures()).rejects.toThrow(/"proofshare_queue" does not exist.*CURIO_DB_URL/);
  });

  it('names a missing permission, and works with the grants in the docs', async () => {
    const role = `reader_${process.pid}_${Date.now()}`;
    await curio.run(`CREATE ROLE ${role} LOGIN PASSWORD 'secret'; GRANT USAGE ON SCHEMA curio TO ${role}`);
    const login = (url: URL): URL => Object.assign(url, { username: role, password: 'secret' });
    const reader = connect(login);
    await expect(reader.read(null)).rejects.toThrow(/permission denied for table harmony_task.*grants/);
    await expect(reader.cordon?.close('a:1')).rejects.toThrow(/permission denied for table harmony_machines/);

    const grants = readFileSync('docs/curio.md', 'utf8').match(/^GRANT [^;]+;/gm) ?? [];
    await curio.run(grants.join('\n').replaceAll('TO drover', `TO ${role}`));
    await curio.addNode(1, 'a:1', 'C.1');
    expect((await reader.read(null)).provers).toHaveLength(1);
    expect(await reader.cordon?.close('a:1')).toMatchObject({ wasOpen: true });
    expect(await doctor(login(new URL(database.url)).href)).toMatchObject({ verdict: 'ok' });

    // Demand needs no grant on the sectors, and doctor does not take their absence for safety.
    await curio.run(`REVOKE SELECT ON sector_location, sectors_meta FROM ${role}`);
    const detail = expect.stringMatching(/^Cannot tell whether this cluster holds sectors.*grants.*0 pending/);
    expect(await doctor(login(new URL(database.url)).href)).toEqual({ verdict: 'warning', detail });
  });

  it('reports a database that is down without its password', async () => {
    const port = String(await freePort());
    const error = await connect((url) => Object.assign(url, { port, password: 'hunter2' }))
      .read(null)
      .catch(String);
    expect(error).toContain('ECONNREFUSED');
    expect(error).not.toContain('hunter2');
  });

  it.skipIf(!existsSync(columnsFile))("runs on all of Curio's real columns (needs DROVER_TEST_DATA)", async () => {
    const { tables } = JSON.parse(readFileSync(columnsFile, 'utf8')) as {
      tables: Record<string, { columns: { name: string; type: string }[] }>;
    };
    const statements = Object.entries(tables).map(
      ([table, { columns }]) => `CREATE TABLE whole.${table} (${columns.map(({ name, type }) => `${name} ${type}`)})`,
    );
    await execute(database.url, `CREATE SCHEMA whole; ${statements.join(';')}`);
    await execute(database.url, `INSERT INTO whole.harmony_task (id, name, posted_time) VALUES (1, 'PoRep', now())`);
    const whole = connect((url) => url.searchParams.set('search_path', 'whole'));
    expect((await whole.read(null)).figures).toMatchObject({ pending: 1, arrivals: [1] });
    expect(await whole.cordon?.close('a:1')).toEqual({ tasks: 0, wasOpen: false });
  });
});
