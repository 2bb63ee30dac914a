import type { Command } from 'commander';
import type { AuditEntry } from '../../domain/audit/entry.js';
import { wholeNumber } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print, utcTime } from '../client/output.js';
import { table } from '../client/table.js';

function auditTable(entries: readonly AuditEntry[]): string {
  if (entries.length === 0) return 'Nothing is on record.';
  return table(entries, [
    { title: 'id', cell: ({ id }) => id, align: 'right' },
    { title: 'at', cell: ({ at }) => utcTime(at) },
    { title: 'by', cell: ({ by }) => by, maxWidth: 60 },
    { title: 'via', cell: ({ via }) => via },
    { title: 'action', cell: ({ action }) => action },
    { title: 'target', cell: ({ target }) => target },
    { title: 'reason', cell: ({ reason }) => reason, maxWidth: 200 },
  ]);
}

async function audit({ json = false, ...page }: JsonOption & { limit: number; before?: number }): Promise<void> {
  print({ json }, await connect().audit(page), auditTable);
}

export function register(program: Command): void {
  clientCommand(program, 'audit', 'show who changed what, newest first')
    .option('--limit <count>', 'how many entries', wholeNumber, 50)
    .option('--before <id>', 'only those older than this entry', wholeNumber)
    .action(audit);
}
