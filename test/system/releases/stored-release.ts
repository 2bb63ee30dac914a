import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { packageRoot } from '../../../workers/package-files.js';
import type { TestFleet } from '../../support/fleet.js';

const releasesDir = join(packageRoot, 'test/fixtures/releases');

export const storedReleases = (): string[] => readdirSync(releasesDir);

/** What a release left behind: its database, the market that its machines live in, its histories and its API's replies. */
export function filesOf(release: string) {
  const dir = join(releasesDir, release);
  const [backup, market, histories, replies] = ['backup.gz', 'market.json', 'histories.json.gz', 'replies.json.gz'].map(
    (name) => join(dir, name),
  );
  return { dir, backup, market, histories, replies };
}

export const readGzippedJson = (path: string) => JSON.parse(gunzipSync(readFileSync(path)).toString());

/** What the API says of stored data, without what changes with the clock or the address. */
export async function storedReplies({ api }: TestFleet) {
  const paths = [
    '/api/config',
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
  return { ...replies, instances };
}
