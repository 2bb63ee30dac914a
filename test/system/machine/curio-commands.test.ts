import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { CurioCluster } from '../../support/curio.js';
import { CurioMachine, listener } from '../../support/curio-machine.js';
import { type ScriptedServer, scriptedServer } from '../../support/scripted-server.js';
import { freePort, freshDatabase, hasRealPostgres, type TestDatabase } from '../../support/servers.js';

const token = 'hunter2.chain.token';
const tunnel = 'background tunnel tail -f /dev/null';
const cqlOptions = Buffer.from([4, 0, 0, 0, 5, 0, 0, 0, 0]);
const storageRefusal = { status: 401, body: { Error: 'unauthorized: missing admin permission' } };
const lotus = (...permissions: string[]) => scriptedServer({ body: { jsonrpc: '2.0', id: 1, result: permissions } });
const multiaddr = ({ origin }: ScriptedServer): string => `/ip4/127.0.0.1/tcp/${new URL(origin).port}/http`;
const nobody = async (): Promise<string> => String(await freePort());

describe.skipIf(!hasRealPostgres)("the commands of Curio's fleet file (needs a Postgres server)", () => {
  let database: TestDatabase;
  beforeAll(async () => {
    database = await freshDatabase('postgres');
  });
  afterAll(() => database.drop());

  /** A cluster without sectors, all of which the machine can reach. */
  async function setUp() {
    const curio = await new CurioCluster(database.url).create();
    await curio.run(`INSERT INTO harmony_config VALUES ('rented-prover', '[Cuzk]\n  Address = "127.0.0.1:9820"')`);
    const url = new URL(database.url);
    const chain = await lotus('read', 'write', 'sign');
    const { origin } = await scriptedServer({ body: {} });
    const machine = new CurioMachine({
      CURIO_DB_HOST: url.hostname,
      CURIO_DB_PORT: url.port,
      CURIO_DB_NAME: url.pathname.slice(1),
      CURIO_DB_USER: url.username,
      CURIO_DB_PASSWORD: url.password || 'hunter2-db',
      CURIO_DB_CASSANDRA_PORT: await listener((socket, data) => socket.end(data.equals(cqlOptions) ? '\x84' : '')),
      FULLNODE_API_INFO: `${token}:${multiaddr(chain)}`,
      PROOF_MARKET_URL: origin,
      DROVER_STATUS_URL: origin,
    });
    const set = (name: string, value: string) => Object.assign(machine.env, { [name]: value });
    /** Gives the cluster sectors, and the operator's consent to join it. */
    async function store(...origins: string[]) {
      const urls = origins.map((each) => `${each}/remote`).join(',');
      await curio.run(`INSERT INTO sector_location VALUES (1); INSERT INTO storage_path VALUES ('a', '${urls}')`);
      set('JOIN_CLUSTER_WITH_SECTORS', 'yes');
    }
    async function serve() {
      expect(await machine.start('params', tunnel).ended).toMatchObject({ code: 0 });
      const run = machine.start('run');
      await vi.waitFor(() => expect(machine.calls()).toContain('joined as C.7 at 127.0.0.1:20007'), 20_000);
      return run;
    }
    return { curio, chain, machine, set, store, serve };
  }
  type World = Awaited<ReturnType<typeof setUp>>;

  it('download and benchmark when all is in reach, with no secret on a command line', async () => {
    const { chain, machine, set, store } = await setUp();
    await store((await scriptedServer(storageRefusal)).origin);
    set('SECTOR_SIZES', '32GiB,64GiB');
    for (const tool of ['curl', 'psql', 'timeout']) machine.watch(tool);
    expect(await machine.start('params').ended).toMatchObject({ code: 0, output: '' });
    expect(machine.calls()).toEqual(['curio fetch-params 32GiB', 'curio fetch-params 64GiB']);
    expect(machine.read('cuzk.toml')).toMatch(/total_budget = "\d+GiB"/);
    expect(machine.read('commands')).not.toContain('hunter2');
    expect(chain.requests).toMatchObject([
      { headers: { authorization: `Bearer ${token}` }, body: { method: 'Filecoin.AuthVerify', params: [token] } },
    ]);
    expect(await machine.start('bench').ended).toMatchObject({ code: 0, lastLine: expect.stringContaining('1.132') });
  });

  it.each<[string, (world: World) => unknown, RegExp]>([
    ['the image lacks aria2c', ({ machine }) => machine.uninstall('aria2c'), /^The image lacks aria2c/],
    ['the benchmark has no input', ({ set }) => set('BENCH_INPUT', 'nowhere.json'), /input, nowhere.json/],
    ['the database is down', async ({ set }) => set('CURIO_DB_PORT', await nobody()), /Curio's database.*refused/],
    ['the database refuses the user', ({ set }) => set('CURIO_DB_USER', 'stranger'), /Curio's database.*"stranger"/],
    ['the layer is missing', ({ set }) => set('PROVER_LAYER', "it's"), /no layer it's that sets Cuzk.Address/],
    ['the cluster holds sectors', ({ curio }) => curio.run('INSERT INTO sectors_meta VALUES (1)'), /holds sectors/],
    [
      'one storage URL of two is out of reach',
      async ({ store }) => store((await scriptedServer(storageRefusal)).origin, `http://127.0.0.1:${await nobody()}`),
      /storage at http:.*could unindex.*connect/,
    ],
    [
      'something else answers at a storage URL',
      async ({ store }) => store((await scriptedServer({ body: 'A router' })).origin),
      /could unindex.*not Curio/,
    ],
    ['port 9042 is closed', async ({ set }) => set('CURIO_DB_CASSANDRA_PORT', await nobody()), /Cassandra.*refused/],
    [
      'port 9042 is a tunnel to nothing',
      async ({ set }) => set('CURIO_DB_CASSANDRA_PORT', await listener((socket) => socket.end())),
      /Cassandra.*closed the connection/,
    ],
    ['no chain node is given', ({ set }) => set('FULLNODE_API_INFO', ''), /Set DROVER_NODE_ENV_FULLNODE_API_INFO/],
    ['the chain node is down', ({ chain }) => chain.close(), /chain node.*connect/],
    [
      'the chain node refuses the token',
      async ({ set }) =>
        set('FULLNODE_API_INFO', `${token}:${multiaddr(await scriptedServer({ status: 401, body: '' }))}`),
      /chain node.*401/,
    ],
    [
      'the token cannot sign',
      async ({ set }) => set('FULLNODE_API_INFO', `${token}:${(await lotus('read')).origin.replace('http', 'ws')}`),
      /cannot sign/,
    ],
    [
      'the proof market is out of reach',
      async ({ set }) => set('PROOF_MARKET_URL', `http://127.0.0.1:${await nobody()}`),
      /proof market.*connect/,
    ],
  ])('name the cause, and download nothing, when %s', async (_fault, arrange, cause) => {
    const world = await setUp();
    await arrange(world);
    const { code, output, lastLine } = await world.machine.start('params', tunnel).ended;
    expect(lastLine).toMatch(cause);
    expect(output).not.toContain('hunter2');
    expect([code, world.machine.calls()]).toEqual([1, []]);
  });

  it('wait for a tunnel that is slow to come up, and try a broken download again', async () => {
    const { machine, store } = await setUp();
    await store((await scriptedServer((response) => response.destroy(), storageRefusal)).origin);
    machine.install('curio', 'echo "$1" >>"$CALLS"; (($(wc -l <"$CALLS") == 3))');
    expect(await machine.start('params').ended).toMatchObject({ code: 0 });
    expect(machine.calls()).toHaveLength(3);
  });

  it('blame a tunnel that exits, and not what is behind it', async () => {
    const { machine, set } = await setUp();
    set('CURIO_DB_PORT', await nobody());
    machine.install('ssh', 'echo "Permission denied (publickey)." >&2; exit 255');
    const { lastLine } = await machine.start('params', 'background tunnel ssh').ended;
    expect(lastLine).toBe('tunnel exited: Permission denied (publickey).');
  });

  it('keep cuzk until Curio has stopped, on the SIGTERM of a drain, and then leave nothing', async () => {
    const { machine, serve } = await setUp();
    const run = await serve();
    run.signalGroup('SIGTERM');
    await run.ended;
    expect(machine.calls().at(-1)).toBe('stopped before cuzk');
    expect(() => process.kill(Number(machine.read('cuzk.pid')), 0)).toThrow('ESRCH');
  });

  it('stop Curio when cuzk dies, and say so', async () => {
    const { machine, serve } = await setUp();
    const run = await serve();
    process.kill(Number(machine.read('cuzk.pid')), 'SIGKILL');
    expect(await run.ended).toMatchObject({ code: 1, lastLine: 'cuzk exited: out of memory' });
    expect(machine.calls().at(-1)).toBe('stopped');
  });

  it("give Curio's last words when it exits", async () => {
    const { machine } = await setUp();
    await machine.start('params').ended;
    machine.install('curio', 'echo "ERROR: network mismatch"; exit 1');
    expect(await machine.start('run').ended).toMatchObject({
      code: 1,
      lastLine: 'curio exited: ERROR: network mismatch',
    });
  });

  it('stop Curio when storage goes out of reach, and do not start it again', async () => {
    const { machine, store, serve } = await setUp();
    const storage = await scriptedServer(storageRefusal);
    await store(storage.origin);
    const run = await serve();
    await storage.close();
    const failure = { code: 1, lastLine: expect.stringContaining('could unindex') };
    expect(await run.ended).toMatchObject(failure);
    expect(await machine.start('run').ended).toMatchObject(failure);
    expect(machine.calls().at(-1)).toBe('stopped before cuzk');
  });
});
