import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { DroverError, messageOf } from '../../domain/errors.js';
import type { Records } from './market-state.js';
import { isRecord } from './wire.js';

export interface SavedState {
  port: number;
  records: Records;
}

export function readState(path: string): SavedState | null {
  try {
    const state: SavedState = JSON.parse(readFileSync(path, 'utf8'));
    if (!Array.isArray(state.records?.rentals)) throw new Error('it holds no rentals');
    return state;
  } catch (error) {
    if (isRecord(error) && error.code === 'ENOENT') return null;
    const advice = 'Delete it to start with an empty market.';
    throw new DroverError('invalid', `Cannot read the simulator's state in ${path}: ${messageOf(error)}. ${advice}`);
  }
}

/** Synchronous, so that a rental is on disk before its create is answered. Private, since it holds node tokens. */
export function writeState(path: string, state: SavedState): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, JSON.stringify(state), { mode: 0o600, fsync: false });
}
