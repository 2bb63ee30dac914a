import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { claimDelivery, markRaised } from '../../../adapters/postgres/alert-deliveries.js';
import { closeAlerts, pageOfAlerts, upsertAlert } from '../../../adapters/postgres/alerts.js';
import { connectDatabase, type Db, json } from '../../../adapters/postgres/database.js';
import {
  ensureFleet,
  lockFleet,
  readSettings,
  rememberAccount,
  updateFleet,
} from '../../../adapters/postgres/fleet.js';
import { hostRates, saveHostRate } from '../../../adapters/postgres/hosts.js';
import { insertInstance, instanceBy } from '../../../adapters/postgres/instances.js';
import {
  beginDownload,
  bookDownload,
  closeLedgerEntry,
  openLedgerEntry,
  readCosts,
  spentBetween,
} from '../../../adapters/postgres/ledger.js';
import { readMachines, saveMachines } from '../../../adapters/postgres/machines.js';
import { migrate } from '../../../adapters/postgres/migrate.js';
import { insertNotification, pendingNotifications } from '../../../adapters/postgres/notifications.js';
import { sharedPace } from '../../../adapters/postgres/pacing.js';
import { markPresent, presences } from '../../../adapters/postgres/presence.js';
import { pruneFleetTables } from '../../../adapters/postgres/retention.js';
import { refuseOffer, unavailableOffers } from '../../../adapters/postgres/searches.js';
import { operatorNotice } from '../../../domain/agent/notification.js';
import { toIso } from '../../../domain/time.js';
import { anOffer, hoursAgo, nowMs } from '../../support/rules.js';
import { databaseEngines, freshDatabase, type TestDatabase } from '../../support/servers.js';

const now = hoursAgo(0);

describe.each(databaseEngines)('the store on %s', (engine) => {
  let database: TestDatabase;
  let db: Db;
  beforeAll(async () => {
    database = await freshDatabase(engine);
    db = connectDatabase(database.url);
    await Promise.all([migrate(db), migrate(db), migrate(db)]);
    await ensureFleet(db, 'default');
  });
  afterAll(async () => {
    await db.destroy();
    await database.drop();
  });

  const addInstance = (changes = {}) =>
    insertInstance(db, {
      uuid: randomUUID(),
      market: 'vast',
      label: 'C.1',
      launched_by: 'operator',
      launch_reason: 'test',
      state: 'loading',
      offer: json(anOffer({ dph: 2, disk_dph: 0.5 })),
      quoted_dph: 2,
      spec: '{}',
      download_usd: 3,
      launched_at: hoursAgo(30),
      state_since: hoursAgo(30),
      ...changes,
    });

  it('keeps the installation that it was made with', async () => {
    expect(await ensureFleet(db, 'other')).toEqual(await ensureFleet(db, 'default'));
  });

  it('remembers the first address and account of each market', async () => {
    const given = [
      ['vast', 'origin', 'http://first'],
      ['vast', 'id', '7'],
      ['vast', 'origin', 'http://second'],
      ['other', 'id', '8'],
      ['vast', 'id', '9'],
    ];
    const answers = [];
    for (const each of given) answers.push(await rememberAccount(db, ...each));
    expect(answers).toEqual(['http://first', '7', 'http://first', '8', '7']);
  });

  it('lets one transaction at a time through the fleet lock', async () => {
    const addOne = () =>
      db.transaction().execute(async (tx) => {
        const { settings } = await lockFleet(tx);
        await updateFleet(tx, { settings: json({ max_dph: (settings.max_dph ?? 0) + 1 }) });
      });
    await Promise.all(Array.from({ length: 30 }, addOne));
    expect((await readSettings(db)).max_dph).toBe(30);
  });

  it('gives one turn to those who ask at once', async () => {
    const waits = await Promise.all([1, 2, 3, 4].map(() => sharedPace(db, 'vast').claim('create', 60_000)));
    expect(waits.filter((ms) => ms === 0)).toHaveLength(1);
    expect(waits.filter((ms) => ms > 30_000 && ms <= 60_000)).toHaveLength(3);
    expect(await sharedPace(db, 'vast').claim('destroy', 60_000)).toBe(0);
    expect(await sharedPace(db, 'other').claim('create', 60_000)).toBe(0);
  });

  it('counts the part of a rental that falls in a period, and keeps that after the instance is pruned', async () => {
    const row = await addInstance({ market_id: '1', destroyed_at: hoursAgo(20) });
    await openLedgerEntry(db, row, hoursAgo(30));
    await beginDownload(db, row.uuid, hoursAgo(29));
    await bookDownload(db, row.uuid, row.download_usd);
    await closeLedgerEntry(db, row.uuid, hoursAgo(20));
    const [live, pending] = [
      await addInstance(),
      await insertNotification(db, operatorNotice('old'), null, new Date().toISOString()),
    ];

    await pruneFleetTables(db, toIso(Date.now() + 1000), nowMs);
    expect([await instanceBy(db, 'uuid', row.uuid), await instanceBy(db, 'uuid', live.uuid)]).toEqual([null, live]);
    expect(await pendingNotifications(db, 10)).toEqual([pending]);
    expect(await spentBetween(db, hoursAgo(24), now)).toBeCloseTo(8);
    expect((await readCosts(db, [row.uuid], now)).get(row.uuid).usd).toBeCloseTo(23);
  });

  it('stores a notification with a key once', async () => {
    const [first, again] = await Promise.all(
      [1, 2].map(() => insertNotification(db, operatorNotice('hello'), 'key', new Date().toISOString())),
    );
    expect(again.id).toBe(first.id);
  });

  it("remembers since when a machine is down, whatever bytes its host's status holds", async () => {
    const { uuid } = await addInstance();
    const save = async (condition, status, at) => {
      await saveMachines(db, [{ uuid, machine: { condition, status, ssh: null, fields: {} } }], at);
      return (await readMachines(db, [uuid])).get(uuid).down_since;
    };
    expect(await save('down', "exited'); --\0", hoursAgo(2))).toBe(hoursAgo(2));
    expect(await save('down', 'offline', hoursAgo(1))).toBe(hoursAgo(2));
    expect(await save('up', 'running', now)).toBeNull();
  });

  it("keeps a host's latest benchmark, not its best", async () => {
    const rate = (bench_rate, hours) => ({
      host: 'vast:1',
      gpu_name: 'A',
      num_gpus: 1,
      bench_rate,
      measured_at: hoursAgo(hours),
    });
    for (const each of [rate(90, 3), rate(40, 1), rate(70, 2)]) await saveHostRate(db, each);
    expect(await hostRates(db)).toEqual([rate(40, 1)]);
  });

  it('hides offers that were refused of late or are single and being rented', async () => {
    await addInstance({ offer: json(anOffer({ offer_id: 50 })) });
    await refuseOffer(db, 51, hoursAgo(-1));
    await refuseOffer(db, 52, hoursAgo(1));
    const hidden = async (isSingle) => [...(await unavailableOffers(db, now, now, isSingle))].filter((id) => id >= 50);
    expect((await hidden(true)).sort()).toEqual(['50', '51']);
    expect(await hidden(false)).toEqual(['51']);
  });

  it('sends an alert through one process, and its end too if that came meanwhile', async () => {
    const alert = { key: 'disk:1', severity: 'warning', message: 'full', expires_at: null };
    expect([await upsertAlert(db, alert, now), await upsertAlert(db, alert, now)]).toEqual([true, false]);
    const claims = (await Promise.all([1, 2].map(() => claimDelivery(db, 'webhook', now, hoursAgo(-1))))).filter(
      Boolean,
    );
    expect(claims).toHaveLength(1);
    await closeAlerts(db, { prefix: 'disk:', except: [] }, now, { ending: 'resolved' });
    await markRaised(db, 'webhook', claims[0].alert.id, now, null);
    expect(await claimDelivery(db, 'webhook', now, hoursAgo(-1))).toMatchObject({
      isKnown: true,
      alert: { resolved_at: now },
    });
    expect(await pageOfAlerts(db, { limit: 10, open: true })).toEqual([]);
  });

  it('dates the end of an outage from the first sign of life after a gap', async () => {
    for (const ms of [0, 1000, 20_000, 21_000]) await markPresent(db, 'api', nowMs + ms, 5000);
    expect(await presences(db)).toEqual([
      { role: 'api', seen_at: toIso(nowMs + 21_000), up_since: toIso(nowMs + 20_000) },
    ]);
  });

  it('refuses a schema from a newer drover', async () => {
    await sql`insert into migrations values ('9999-future', ${now})`.execute(db);
    await expect(migrate(db)).rejects.toThrow(/newer drover \(migration 9999-future\)/);
  });
});
