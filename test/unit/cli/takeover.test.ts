import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { shed } from '../../../domain/budget/shedding.js';
import type { Machine } from '../../../domain/market/provider.js';
import { plan } from '../../../domain/planner/index.js';
import { sortSaved } from '../../../domain/predecessor/saved-fleet.js';
import { savedFleet, savedFleetFormat } from '../../../domain/schemas/saved-fleet.js';
import { parseSettingsPatch } from '../../../domain/schemas/settings/index.js';
import { instanceFor, lackOfRoom, refusalFor } from '../../../domain/takeover/room.js';
import { readSavedFleet, saveFleet } from '../../../scripts/setup/saved-fleet.js';
import { anOffer, cents, hoursAgo, nowMs, seeded, settingsWith } from '../../support/rules.js';
import { scriptedServer } from '../../support/scripted-server.js';
import { tempDir } from '../../support/temp-dir.js';

function aMachine(vastId: number, changes: Partial<Machine> = {}): Machine {
  const shown = {
    label: null,
    condition: 'up',
    status: 'running',
    ssh: null,
    nodeTokenHash: null,
    fields: {},
  } as const;
  const rental = { dph: 0.5, startedAtMs: nowMs - 7_200_000, image: 'magik6k/curio-cuzk:latest' };
  return {
    id: String(vastId),
    name: `C.${vastId}`,
    offer: anOffer({ machine_id: vastId }),
    ...shown,
    ...rental,
    ...changes,
  };
}

const aRow = (vastId: number, changes = {}) => ({
  uuid: randomUUID(),
  label: `C.${vastId}`,
  state: 'running',
  runner_id: vastId,
  ...changes,
});
const fileOf = (instances: object[]) => ({ format: savedFleetFormat, instances, bad_hosts: null, host_perf: [] });
const sort = (rows: object[], machines: Machine[]) =>
  sortSaved(savedFleet.parse(fileOf(rows)), machines, {
    fleet: 'default',
    settings: settingsWith({}),
    newUuid: randomUUID,
  });

describe("sorting vast-manager's instances", () => {
  it('adopts the live row of a label that was killed and registered again', () => {
    const live = aRow(1, { runner_id: 2 });
    const { adoptees, left } = sort([aRow(1, { state: 'killed' }), live], [aMachine(1)]);
    expect({ adoptees, left }).toMatchObject({ adoptees: [{ uuid: live.uuid, runnerId: 2 }], left: [] });
  });

  it('finds a machine by a label of its own, unless two have it', () => {
    const [row, label] = [aRow(1, { label: 'prover' }), { label: 'prover' }];
    expect(sort([row], [aMachine(5, label)]).adoptees).toMatchObject([{ machine: { id: '5' } }]);
    expect(sort([row], [aMachine(5, label), aMachine(6, label)]).adoptees).toEqual([]);
  });

  it.each<[string, object[], Partial<Machine>, RegExp]>([
    ['is stopped', [aRow(1)], { condition: 'down', status: 'exited' }, /exited.*vastai destroy instance 1/],
    ['another fleet has', [aRow(1)], { label: `drover:other:1:${randomUUID()}` }, /fleet "other"/],
    ['never registered, on an unknown image', [aRow(1, { uuid: '', state: 'loading' })], { image: null }, /never/],
    ['was rented after the save', [], {}, /not in the file/],
  ])('leaves alone, and names, a machine that %s', (_case, rows, machine, why) => {
    expect(sort(rows, [aMachine(1, machine)])).toMatchObject({
      adoptees: [],
      left: [{ why: expect.stringMatching(why) }],
    });
  });
});

describe('the command that a refused import prints', () => {
  const machines = fc.array(
    fc.record({ dph: cents(5, 300), rate: cents(3000, 30_000), state: fc.constantFrom('registered', 'running') }),
    { minLength: 1, maxLength: 6 },
  );
  const limits = fc.record({
    target_proofs_hr: fc.integer({ min: 0, max: 900 }),
    scaling: fc.constantFrom('target', 'demand'),
    max_dph: cents(0, 900),
    max_instances: fc.integer({ min: 0, max: 8 }),
    max_usd_per_day: fc.option(cents(0, 20_000)),
  });
  const demand = { source: 'url', stale: false, pending: 0, running: 0, arrivals: [] };

  it('is enough: after it nothing is shed or stopped, and the agent only observes', () => {
    let refused = 0;
    fc.assert(
      fc.property(machines, limits, (fleet, chosen) => {
        const { adoptees } = sort(
          fleet.map(({ rate, state }, at) => aRow(at + 1, { state, bench_rate: state === 'running' ? rate : 0 })),
          fleet.map(({ dph }, at) => aMachine(at + 1, { dph })),
        );
        const snapshot = { now: hoursAgo(0), config: settingsWith(chosen), instances: [], offers: [], demand };
        const lack = lackOfRoom(snapshot, adoptees);
        const fix =
          /config set (.*)/.exec(lack ? refusalFor(lack, snapshot.config, adoptees.length) : '')?.[1]?.split(' ') ?? [];
        const patch = parseSettingsPatch(Object.fromEntries(fix.map((pair) => pair.split('='))));
        const config = { ...snapshot.config, ...patch };
        const instances = adoptees.map((adoptee) => instanceFor(adoptee, config, snapshot.now));
        refused += Number(fix.length > 0);
        expect(config.autonomy).toBe(fix.length > 0 ? 'observe' : 'auto');
        expect(lackOfRoom({ ...snapshot, config }, adoptees)).toBeNull();
        expect(shed(instances, config, nowMs, () => 1)).toEqual([]);
        expect(plan({ ...snapshot, config, instances }).stop).toEqual([]);
      }),
      seeded,
    );
    expect(refused).toBeGreaterThan(50);
    expect(refused).toBeLessThan(seeded.numRuns);
  });
});

describe('the saved file', () => {
  it.each([
    ['is cut short', JSON.stringify(fileOf([aRow(1)])).slice(0, -9), /is not the JSON that "drover import --save"/],
    ['is some other JSON', '{"max_dph":5}', /format: must show a file of "drover import --save"/],
    ['has an unknown state', JSON.stringify(fileOf([aRow(1, { state: 'odd' })])), /instances\.0\.state/],
    ['has a broken uuid', JSON.stringify(fileOf([aRow(1, { uuid: 'x' })])), /instances\.0\.uuid: must be a uuid/],
  ])('is refused when it %s', async (_fault, contents, message) => {
    await expect(readSavedFleet(join(tempDir({ 'fleet.json': contents }), 'fleet.json'))).rejects.toThrow(message);
  });

  it('is not written when one of the answers fails', async () => {
    const file = join(tempDir(), 'fleet.json');
    const server = await scriptedServer({ body: { instances: [] } }, { body: [] }, { status: 500, body: {} });
    await expect(saveFleet(server.origin, file)).rejects.toThrow(/bad-host: it answered 500/);
    expect(existsSync(file)).toBe(false);
  });
});
