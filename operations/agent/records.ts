import { appendFile, mkdir, readFile, rename, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { RunHead, RunWork } from '../../adapters/postgres/agent/runs.js';
import { accountOf } from '../../domain/agent/account.js';
import type { Notification } from '../../domain/agent/notification.js';
import { performanceMarkdown, performanceOf } from '../../domain/agent/performance.js';
import type { Trigger } from '../../domain/agent/views.js';
import { messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import type { Needs } from '../context.js';
import { hostRecords } from '../market/hosts.js';

type Deps = Needs<'agentLogFile' | 'dataDir' | 'fleet' | 'markets' | 'node' | 'webhook' | 'workload'>;

// Both files are conveniences: a full disk must not keep a run from ending.

const longestLogBytes = 20_000_000;

async function appendRotating(path: string, line: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await appendFile(path, `${line}\n`);
  if ((await stat(path)).size > longestLogBytes) await rename(path, `${path}.1`);
}

export async function logRun(ctx: Deps, run: RunHead, work: RunWork): Promise<void> {
  const figures = [
    `messages=${work.shown?.messages ?? 0}`,
    `tokens=${run.tokens.prompt + run.tokens.completion}`,
    `pending_notifications=${work.pendingIds.length}`,
  ];
  const line = `Run ${run.run} (${run.trigger}, ${run.path}): ${oneLine(accountOf(run), 600)} [${figures.join(' ')}]`;
  ctx.log[run.error === null ? 'info' : 'warn'](line, {
    event: 'run',
    run: run.run,
    trigger: run.trigger,
    path: run.path,
  });
  if (ctx.agentLogFile === null) return;
  await appendRotating(ctx.agentLogFile, `${run.ended_at} ${line}`).catch((error: unknown) =>
    ctx.log.warn(`Cannot write AGENT_LOG_FILE: ${messageOf(error)}`),
  );
}

const bearsOnPerformance = ({ subject }: Notification): boolean =>
  subject.kind === 'instance' && (subject.to === 'bench_done' || subject.to === 'killed');

/** Brings `fleet-performance.md` up to date, unless the run was about news that cannot have changed it. */
export async function writePerformanceFile(
  ctx: Deps,
  trigger: Trigger,
  seen: readonly Notification[],
  unit: string,
): Promise<void> {
  if (trigger === 'notification' && !seen.some(bearsOnPerformance)) return;
  const path = join(ctx.dataDir, 'fleet-performance.md');
  const text = performanceMarkdown(performanceOf(await hostRecords(ctx)), unit);
  try {
    if (text === (await readFile(path, 'utf8').catch(() => null))) return;
    await mkdir(ctx.dataDir, { recursive: true });
    await writeFileAtomic(path, text);
  } catch (error) {
    ctx.log.warn(`Cannot write ${path}: ${messageOf(error)}`);
  }
}
