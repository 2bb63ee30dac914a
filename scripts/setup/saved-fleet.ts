import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { createHttpClient, textOf } from '../../adapters/http/client.js';
import { DroverError, messageOf } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { type SavedFleet, savedFleet, savedFleetFormat, savedFleetLimitKb } from '../../domain/schemas/saved-fleet.js';
import { nameOfInput, readInputFile } from '../client/input-file.js';

const rows = z.array(z.looseObject({ uuid: z.string() })).nullable();

function checked<T>(schema: z.ZodType<T>, value: unknown, source: string): T {
  const { data, error } = schema.safeParse(value);
  const [issue] = error?.issues ?? [];
  if (issue === undefined) return data as T;
  throw new DroverError('invalid', oneLine(`${source}: ${issue.path.join('.') || 'its content'}: ${issue.message}.`));
}

function originOf(address: string): string {
  const text = address.includes('://') ? address.trim() : `http://${address.trim()}`;
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url !== null && /^https?:$/.test(url.protocol) && url.username === '') {
    return url.origin + url.pathname.replace(/\/+$/, '');
  }
  throw new DroverError(
    'invalid',
    "Give the file, then vast-manager's address: --save fleet.json http://127.0.0.1:1236",
  );
}

async function ask(url: string): Promise<unknown> {
  const cannot = (cause: string): DroverError =>
    new DroverError('unavailable', oneLine(`Cannot read ${url}: ${cause}. Is vast-manager running there?`));
  const http = createHttpClient(new URL(url), { timeoutMs: 60_000, maxReplyMib: 64, followsRedirects: true });
  const reply = await http.send({ method: 'GET' }).finally(http.close);
  if (reply.kind !== 'answer') throw cannot(reply.cause);
  if (reply.status >= 300) throw cannot(`it answered ${reply.status}`);
  try {
    return JSON.parse(textOf(reply));
  } catch {
    throw cannot('its answer is not JSON');
  }
}

/** Reads a running vast-manager, changing nothing there. A file is only replaced by a whole, valid answer. */
export async function saveFleet(address: string, file: string | null): Promise<SavedFleet> {
  const origin = originOf(address);
  const shape = z.looseObject({ instances: rows });
  const dashboard = checked(shape, await ask(`${origin}/api/dashboard`), `${origin}/api/dashboard`);
  // drover answers on the same port, and its fleet must not overwrite the only copy of the old one.
  if ('fleet' in dashboard)
    throw new DroverError('invalid', `${origin} is drover, not vast-manager. Nothing was saved.`);
  const status = checked(rows, await ask(`${origin}/status`), `${origin}/status`) ?? [];
  const shown = dashboard.instances ?? [];
  const byUuid = new Map(shown.map((instance) => [instance.uuid, instance]));
  const answers = {
    format: savedFleetFormat,
    saved_at: new Date().toISOString(),
    instances: [
      ...status.map((row) => ({ ...byUuid.get(row.uuid), ...row })),
      ...shown.filter(({ uuid }) => uuid === ''),
    ],
    bad_hosts: await ask(`${origin}/bad-host`),
    host_perf: await ask(`${origin}/api/host-perf`),
  };
  const saved = checked(savedFleet, answers, origin);
  if (file === null) return saved;
  await writeFileAtomic(file, `${JSON.stringify(saved, null, 2)}\n`).catch((error: NodeJS.ErrnoException) => {
    throw new DroverError('invalid', `Cannot write ${oneLine(file)} (${error.code}).`);
  });
  return saved;
}

export async function readSavedFleet(path: string): Promise<SavedFleet> {
  const text = await readInputFile(path, savedFleetLimitKb);
  let content: unknown;
  try {
    content = JSON.parse(text);
  } catch (error) {
    const message = `${nameOfInput(path)} is not the JSON that "drover import --save" writes: ${messageOf(error)}`;
    throw new DroverError('invalid', oneLine(message));
  }
  return checked(savedFleet, content, nameOfInput(path));
}
