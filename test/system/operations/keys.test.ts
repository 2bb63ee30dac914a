import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { pausesInForce } from '../../../operations/budget/pauses.js';
import { killForOperator } from '../../../operations/instance/end.js';
import { sendCreate } from '../../../operations/instance/rent.js';
import { watchMachines } from '../../../operations/market/listing.js';
import { operationsForTest } from '../../support/operations.js';
import { tempDir } from '../../support/temp-dir.js';

const [firstKey, secondKey] = ['first-key-0123456789', 'second-key-9876543210'];

async function fleetWithKeyFile() {
  const keyFile = join(tempDir({ key: firstKey }), 'key');
  const ops = await operationsForTest({ env: { VAST_API_KEY: '', VAST_API_KEY_FILE: keyFile } });
  async function killedMachine() {
    const row = await ops.run(1);
    await ops.advance(3600);
    await killForOperator(ops.ctx, { instance: row.label });
    return row;
  }
  const alerts = async () => (await ops.alerts()).map(({ message }) => message).join('\n');
  return { ops, keyFile, killedMachine, alerts };
}

describe('a key that Vast stops', () => {
  it.each([
    ['needs_two_factor', /two-factor login.*support.*Avoid the session key/],
    ['expired', /has expired.*VAST_API_KEY_FILE needs no restart/],
  ] as const)('(%s) loses no machine, and each alert gives the remedy', async (state, remedy) => {
    const { ops, killedMachine } = await fleetWithKeyFile();
    const running = await ops.run(2);
    const killed = await killedMachine();
    ops.market.setKey(firstKey, state);

    await watchMachines(ops.ctx);
    await expect(ops.destroy(killed)).rejects.toThrow(remedy);
    expect([(await ops.read(running)).state, (await ops.read(killed)).destroyed_at]).toEqual(['running', null]);
    expect(await ops.alerts()).toMatchObject([
      { severity: 'critical', message: expect.stringMatching(new RegExp(`cannot see.*${remedy.source}`)) },
      { severity: 'critical', message: expect.stringMatching(new RegExp(`cannot destroy.*${remedy.source}`)) },
    ]);
    expect(JSON.stringify(await ops.alerts())).not.toMatch(/make a new key/i);
  });
});

describe('a key that cannot destroy', () => {
  it('rents nothing, until its file holds a better one', async () => {
    const { ops, keyFile, alerts } = await fleetWithKeyFile();
    ops.market.setKey(firstKey, 'cannot_destroy');
    expect(await ops.rent(1)).toMatchObject({ state: 'killed', kill_cause: 'rent_failed' });
    expect(ops.market.requests('create')).toBe(0);
    expect(await alerts()).toMatch(/rents nothing that it could not destroy.*instance_write/);
    expect(await pausesInForce(ops.ctx)).toMatchObject([{ kind: 'refused' }]);

    writeFileSync(keyFile, secondKey);
    expect(await ops.rent(1, { by: 'agent' })).toMatchObject({ state: 'loading', market_id: expect.any(String) });
    expect(await alerts()).toBe('');
  });

  it('is checked once for a burst of launches, and again a minute later', async () => {
    const { ops } = await fleetWithKeyFile();
    await ops.runAll(1, 2);
    expect(ops.market.requests('destroy_unknown')).toBe(1);
    ops.market.setKey(firstKey, 'cannot_destroy');
    await ops.advance(61);
    await ops.rent(3);
    expect(ops.market.rentals()).toHaveLength(2);
  });

  it('stops renting as soon as a destroy is refused', async () => {
    const { ops } = await fleetWithKeyFile();
    const row = await ops.run(1);
    ops.market.setKey(firstKey, 'cannot_destroy');
    await killForOperator(ops.ctx, { instance: row.label });
    await expect(ops.destroy(row)).rejects.toThrow('401');
    await ops.rent(2);
    expect(ops.market.rentals()).toHaveLength(1);
  });

  it('is not suspected when the check gets no answer: the create waits', async () => {
    const { ops, alerts } = await fleetWithKeyFile();
    const { uuid } = await ops.launch(1);
    ops.market.inject('outage');
    await expect(sendCreate(ops.ctx, uuid)).rejects.toThrow('did not answer');
    expect([ops.market.requests('create'), await alerts()]).toEqual([0, '']);
    expect(await sendCreate(ops.ctx, uuid)).toMatchObject({ market_id: expect.any(String) });
  });
});

describe('a renewed VAST_API_KEY_FILE', () => {
  it('makes the destroy that was due, and both keys stay hidden', async () => {
    const { ops, keyFile, killedMachine, alerts } = await fleetWithKeyFile();
    const row = await killedMachine();
    ops.market.setKey(firstKey, 'expired');
    await expect(ops.destroy(row)).rejects.toThrow('Session expired');

    writeFileSync(keyFile, `${secondKey}\n`);
    expect(await ops.destroy(row)).toMatchObject({ destroyed_at: ops.ctx.clock.now() });
    expect([ops.market.live(), await alerts()]).toEqual([[], '']);
    expect(ops.ctx.redact(`${firstKey} ${secondKey}`)).toBe('[secret] [secret]');
  });

  it("is not believed when it is another account's, where every machine would seem gone", async () => {
    const { ops, keyFile, killedMachine, alerts } = await fleetWithKeyFile();
    const row = await killedMachine();
    const shows = ops.market.requests('show');
    writeFileSync(keyFile, secondKey);
    ops.market.setAccount(2002);
    await expect(ops.destroy(row)).rejects.toMatchObject({ kind: 'wrong_account' });
    await watchMachines(ops.ctx);
    expect([ops.market.requests('show'), ops.market.requests('destroy')]).toEqual([shows, 0]);
    expect(await alerts()).toContain('account 2002');
  });

  it('keeps the last key while the file is empty, missing or garbled', async () => {
    const { ops, keyFile } = await fleetWithKeyFile();
    ops.market.setKey(firstKey, 'deleted');
    writeFileSync(keyFile, secondKey);
    const vast = ops.ctx.markets.named('vast');
    await vast.list();
    for (const spoil of [
      () => writeFileSync(keyFile, ''),
      () => writeFileSync(keyFile, 'a b'),
      () => rmSync(keyFile),
    ]) {
      spoil();
      expect(await vast.list()).toEqual([]);
    }
  });
});

describe("a new account's spending limit", () => {
  it('is named at the first refusal, and blames neither the image nor the offer', async () => {
    const { ops, alerts } = await fleetWithKeyFile();
    ops.market.setSpendLimit(0.2);
    expect(await ops.rent(1)).toMatchObject({ kill_cause: 'rent_failed' });
    expect(await alerts()).toMatch(/spend_rate_limit.*new account.*Verify the account's email/);
    expect(await alerts()).not.toContain('image');

    ops.market.setSpendLimit(1);
    await ops.advance(61);
    expect(await ops.rent(1, { by: 'agent' })).toMatchObject({ market_id: expect.any(String) });
  });
});
