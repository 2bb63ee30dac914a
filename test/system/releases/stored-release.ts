import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { restore } from '../../../workers/backup.js';
import { readEnvironment } from '../../../workers/environment.js';
import { packageRoot } from '../../../workers/package-files.js';
import type { TestFleet } from '../../support/fleet.js';
import { scratchDir } from '../../support/servers.js';

const releasesDir = join(packageRoot, 'test/fixtures/releases');

export const storedReleases = (): string[] => readdirSync(releasesDir);

export const storedEnv = { DROVER_FLEET: 'stored', DROVER_TOKEN: 'test-operator-token-0123456789' };

/** What a release left behind: its database, the market that its machines live in, its histories and its API's replies. */
export function filesOf(release: string) {
  const dir = join(releasesDir, release);
  return {
    dir,
    backup: join(dir, 'backup.gz'),
    market: join(dir, 'market.json'),
    replies: join(dir, 'replies.json.gz'),
    runner: join(dir, 'runner.sh.gz'),
    histories: (subject?: string) => join(dir, subject ? `histories-${subject}.json.gz` : 'histories.json.gz'),
    /** A fleet that was stopped with live workflows. */
    stopped: {
      backup: join(dir, 'stopped/backup.gz'),
      market: join(dir, 'stopped/market.json'),
      temporal: join(dir, 'stopped/temporal.db.gz'),
      contents: join(dir, 'stopped/contents.json.gz'),
    },
  };
}

export const readGzippedJson = (path: string) => JSON.parse(gunzipSync(readFileSync(path)).toString());

/** A database belongs to one market. The recorded market's address is replaced in the file, whatever column holds it. */
export async function restoreInto(fleet: TestFleet, stored: { backup: string; market: string }) {
  const { port } = JSON.parse(readFileSync(stored.market, 'utf8'));
  const rows = gunzipSync(readFileSync(stored.backup)).toString();
  const path = join(scratchDir(), 'backup.gz');
  writeFileSync(path, gzipSync(rows.replaceAll(`http://127.0.0.1:${port}`, fleet.market.url)));
  await restore(readEnvironment(fleet.env, fleet.env.DROVER_DATA_DIR), path, false);
}

/** What the API says of stored data, without what changes with the clock or the address. */
export async function storedReplies({ api }: TestFleet) {
  const paths = [
    '/api/config',
    '/api/config/history',
    '/api/tokens',
    '/bad-host',
    '/api/host-perf',
    ...['runs', 'conversation', 'notifications', 'notes'].map((name) => `/api/agent/${name}`),
  ];
  const replies = Object.fromEntries(
    await Promise.all(paths.map(async (path) => [path, await api.request('GET', path)])),
  );
  const instances = await Promise.all(
    (await api.instances()).map(async ({ cost_usd, workflow_url: _url, ...instance }) => ({
      ...instance,
      ...(instance.destroyed_at !== null && { cost_usd }),
      timeline: await api.timeline(instance.uuid),
      logs: await api.request('GET', `/api/instance-logs/${instance.uuid}`),
    })),
  );
  const audit = (await api.audit()).filter(({ action }) => action !== 'restore');
  return { ...replies, instances, audit };
}
