import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { readMemory } from '../../../adapters/postgres/agent/state.js';
import { connectDatabase, type Db } from '../../../adapters/postgres/database.js';
import { loadDump } from '../../../adapters/postgres/dump.js';
import { creditFact, fact, listingFact, sharedValue } from '../../../adapters/postgres/facts.js';
import { readFleet, rememberAccount } from '../../../adapters/postgres/fleet.js';
import { bansByHost, hostRates } from '../../../adapters/postgres/hosts.js';
import { billingInstances, instanceBy, instanceOfMachine } from '../../../adapters/postgres/instances.js';
import { migrate } from '../../../adapters/postgres/migrate.js';
import { sharedPace } from '../../../adapters/postgres/pacing.js';
import { unavailableOffers } from '../../../adapters/postgres/searches.js';
import {
  billingDph,
  fleetCharges,
  labelsWithSpend,
  ledgerEntriesTouching,
  otherChargesUsd,
} from '../../../adapters/postgres/spend.js';
import { hostId } from '../../../domain/market/offer.js';
import { defaultSettings } from '../../../domain/schemas/settings/index.js';
import { fleetQuery, storedOffers } from '../../../operations/market/offers.js';
import { openBackupFile } from '../../../workers/backup-file.js';
import { createMarkets } from '../../../workers/markets/index.js';
import { databaseEngines, freshDatabase, type TestDatabase } from '../../support/servers.js';
import { filesOf } from '../releases/stored-release.js';

const recordedAt = '2026-12-25T15:56:00.000Z';
const recordedDay = { fromMs: Date.parse('2026-12-25'), toMs: Date.parse('2026-12-26') };
const quoting = 'The host wrote {"deeds":1,"squeeze":2}';
const outage = { since: recordedAt, error: quoting, retryAtMs: null, plannerStoodIn: true };
const promptLimits = { promptTokens: 4000, replyTokens: 500, untilMs: 9 };
const recap = { run: 1, at: recordedAt, messages: [{ role: 'user', content: quoting }], operatorMessages: [] };
const oldState = { outage: { ...outage, deeds: ['Launched'], deedCount: 3 }, squeeze: promptLimits };
const oldMemory = {
  compactedRuns: 2,
  operatorMessages: [],
  deeds: ['Stopped'],
  recent: [{ ...recap, deeds: ['Kept'] }],
};

/** What the recorded fleet happens not to hold, as 0.1.0 wrote it. */
const moreRows = [
  `insert into bad_hosts values (4294967296, 'loud fans', now())`,
  `insert into refused_offers values (41819343, '2100-01-01')`,
  `insert into pacing values ('create', now() + interval '1 hour')`,
  `insert into searches values ('250 gpu_ram>900', now(), '[]')`,
  `insert into facts values ('unknown_machine', '33000777')`,
  `insert into charges values ('2026-12-25', 33000002, 1.25), ('2026-12-25', 999, 7)`,
  `update instances set claimed_vast_id = 33000888 where vast_id is null`,
  `update instances set blameless = true`,
  `update agent_state set state = '${JSON.stringify(oldState)}', memory = '${JSON.stringify(oldMemory)}'`,
];

describe.each(databaseEngines)('a database of 0.1.0 on %s, once migrated,', (engine) => {
  let database: TestDatabase;
  let db: Db;
  const old = {};
  const rowsOf = async (table: string) => (await sql`select * from ${sql.id(table)}`.execute(db)).rows;
  const oldFact = (name: string) => old.facts.find(({ key }) => key === name).value;

  beforeAll(async () => {
    database = await freshDatabase(engine);
    db = connectDatabase(database.url);
    const { migrations, records } = await openBackupFile(filesOf('0.1.0').stopped.backup);
    await loadDump(db, migrations, records);
    for (const statement of moreRows) await sql.raw(statement).execute(db);
    for (const table of ['fleet', 'instances', 'ledger', 'host_rates', 'searches', 'facts']) {
      old[table] = await rowsOf(table);
    }
    await migrate(db);
  });
  afterAll(async () => {
    await db.destroy();
    await database.drop();
  });

  it('belongs to the same address and account', async () => {
    const [{ vast_origin, vast_account }] = old.fleet;
    expect((await readFleet(db)).accounts).toEqual({ vast: { origin: vast_origin, id: vast_account } });
    expect(await rememberAccount(db, 'vast', 'id', 'another')).toBe('1001');
  });

  it('knows each machine by its market and id, under the label that it had', async () => {
    const rented = old.instances.filter(({ vast_id }) => vast_id !== null);
    expect(rented).toHaveLength(14);
    for (const { uuid, vast_id, offer, state } of rented) {
      const row = await instanceOfMachine(db, 'vast', String(vast_id));
      expect(row).toMatchObject({ uuid, state, label: `C.${vast_id}` });
      expect(row.offer).toEqual({ ...offer, market: 'vast' });
    }
  });

  it('keeps a launch that has no machine yet, with the id that its machine claimed', async () => {
    const { uuid } = old.instances.find(({ vast_id }) => vast_id === null);
    const expected = { market: 'vast', market_id: null, label: uuid, claimed_market_id: '33000888' };
    expect(await instanceBy(db, 'uuid', uuid)).toMatchObject(expected);
  });

  it('excuses only the instances that have ended', async () => {
    const rows = await billingInstances(db);
    expect(rows.filter((row) => row.blameless).map((row) => row.state)).toEqual(['killed']);
  });

  it('keeps bans and benchmarks, for the hosts that offers name', async () => {
    const hostOf = (machine_id) => hostId({ market: 'vast', machine_id, offer_id: 0 });
    expect([...(await bansByHost(db))]).toEqual([[hostOf(4_294_967_296), 'loud fans']]);
    const expected = old.host_rates.map(({ machine_id, ...rate }) => ({ host: hostOf(machine_id), ...rate }));
    expect(new Set(await hostRates(db))).toEqual(new Set(expected));
    expect(expected).toHaveLength(8);
  });

  it('keeps the ledger', async () => {
    const entries = await ledgerEntriesTouching(db, recordedDay, await labelsWithSpend(db, recordedDay));
    expect(entries).toHaveLength(14);
    for (const { vast_id, machine_id, started_at, gpu_dph } of old.ledger) {
      const expected = { label: `C.${vast_id}`, host: `vast:${machine_id}`, started_at, gpu_dph };
      expect(entries).toContainEqual(expect.objectContaining(expected));
    }
    const open = old.ledger.filter(({ ended_at }) => ended_at === null);
    expect(await billingDph(db, 'vast')).toBe(open.reduce((dph, entry) => dph + entry.gpu_dph, 0));
  });

  it("still tells the fleet's charges from those of the account's other machines", async () => {
    expect(await fleetCharges(db, recordedDay, await labelsWithSpend(db, recordedDay))).toMatchObject([
      { label: 'C.33000001', usd: 0 },
      { label: 'C.33000002', usd: 1.25, host: 'vast:2' },
    ]);
    expect(await otherChargesUsd(db, 'vast', recordedDay)).toBe(7);
  });

  it('serves its cached searches, in their order', async () => {
    const [market] = createMarkets({
      vast: { origin: 'http://127.0.0.1:1', apiKey: 'unused', pacing: false },
      runpod: { apiKey: null },
    });
    const ctx = { db, clock: { now: () => recordedAt } };
    const { offers } = old.searches.find(({ offers }) => offers.length > 0);
    expect((await storedOffers(ctx, market, fleetQuery(defaultSettings))).offers).toEqual(
      offers.map(({ offer, fields }) => ({ offer: { ...offer, market: 'vast' }, fields })),
    );
    expect((await storedOffers(ctx, market, { filter: 'gpu_ram>900', diskGb: 250 })).offers).toEqual([]);
  });

  it('goes on hiding a refused offer, and waiting for its turn to create', async () => {
    expect(await unavailableOffers(db, recordedAt, recordedAt, false)).toEqual(new Set(['41819343']));
    expect(await sharedPace(db, 'vast').claim('create', 1000)).toBeGreaterThan(60_000);
  });

  it("keeps what it knew of Vast as that market's facts, and the other facts as they were", async () => {
    expect(await listingFact('vast').read(db)).toEqual(oldFact('listing'));
    expect(await creditFact('vast').read(db)).toEqual(oldFact('credit'));
    expect(await sharedValue(db, 'vast', 'search_quota').read()).toEqual(oldFact('search_quota'));
    expect(await fact('unknown_machine').read(db)).toBeNull();
    expect(await rowsOf('facts')).toContainEqual({ key: 'vast:charges', value: oldFact('charges') });
  });

  it("renames the keys of the agent's state and memory, in their order, and no text that quotes them", async () => {
    const { state, memory } = await readMemory(db);
    expect(state.promptLimits).toEqual(promptLimits);
    expect(state.outage).toEqual({ ...outage, actionLines: ['Launched'], actionCount: 3 });
    const recent = [{ ...recap, actionLines: ['Kept'] }];
    expect(JSON.stringify(memory)).toBe(
      JSON.stringify({ compactedRuns: 2, operatorMessages: [], actionLines: ['Stopped'], recent }),
    );
  });
});
