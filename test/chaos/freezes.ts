import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Random } from '../../sim/model/index.js';
import { databaseUrl, type Host } from './hosts.js';
import { type Stage, settleSeconds } from './stage.js';

const gateKey = 7_000_007;
const trapMs = 3000;

/** Makes the commit of a claim to a create pass an advisory lock. It changes nothing while that lock is free. */
const claimGate = `
  create or replace function pass_chaos_gate() returns trigger language plpgsql
    as 'begin perform pg_advisory_xact_lock_shared(${gateKey}); return null; end';
  do 'begin
    if not exists (select from pg_trigger where tgname = ''chaos_gate'') then
      create constraint trigger chaos_gate after update on instances initially deferred for each row
        when (old.create_sent_at is null and new.create_sent_at is not null) execute function pass_chaos_gate();
    end if;
  end'`;

interface Trap {
  statements: string[];
  /** What Postgres calls the wait for that lock, at the head of the queue or further back. */
  waitEvents: string[];
}

const fleetLock: Trap = {
  statements: ['begin', 'select from fleet for update'],
  waitEvents: ['transactionid', 'tuple'],
};
const claimCommit: Trap = { statements: [claimGate, `select pg_advisory_lock(${gateKey})`], waitEvents: ['advisory'] };

/**
 * A signal sent at random would hardly ever land in the millisecond that matters. So this takes a lock, freezes the first
 * of `hosts` that waits for it, and lets go: Postgres then carries out the statement of a process that stands still.
 */
async function freezeAtLock(stage: Stage, hosts: Host[], trap: Trap, forMs: number): Promise<boolean> {
  const db = new pg.Client(databaseUrl(stage.postgres.url)).on('error', () => {});
  const waiting = 'select usename from pg_stat_activity where wait_event = any($1)';
  try {
    await db.connect();
    for (const statement of trap.statements) await db.query(statement);
    for (const endMs = Date.now() + trapMs; Date.now() < endMs; await sleep(20)) {
      await db.query('select pg_stat_clear_snapshot()');
      const names = (await db.query(waiting, [trap.waitEvents])).rows.map(({ usename }) => usename);
      const caught = hosts.find(({ process }) => process.isReady && names.includes(process.name));
      // Not awaited, so that the lock is let go at once.
      if (caught !== undefined) return caught.process.freeze(forMs);
    }
    return false;
  } finally {
    await db.end();
  }
}

export function freezeApiWithLock(stage: Stage, random: Random): Promise<boolean> {
  return freezeAtLock(stage, stage.apis, fleetLock, random.between(5000, 15_000));
}

/** For less than a query's timeout, which would end the attempt before it came to the create. */
export function freezeWorkerBeforeCreate(stage: Stage, random: Random): Promise<boolean> {
  const forMs = (settleSeconds + random.between(1, 10)) * 1000;
  return freezeAtLock(stage, stage.workers, claimCommit, forMs);
}
