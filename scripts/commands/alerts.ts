import type { Command } from 'commander';
import { type Alert, alertText } from '../../domain/alerts/alert.js';
import { DroverError } from '../../domain/errors.js';
import { wholeNumber } from '../client/arguments.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print, relativeTime } from '../client/output.js';
import { allPages } from '../client/pages.js';
import { severityPaints } from '../client/paints.js';
import { table } from '../client/table.js';

function alertTable(alerts: readonly Alert[]): string {
  return table(alerts, [
    { title: 'id', cell: ({ id }) => id, align: 'right' },
    { title: 'severity', cell: ({ severity }) => severity, paint: ({ severity }) => severityPaints[severity] },
    { title: 'raised', cell: ({ at }) => relativeTime(at) },
    {
      title: 'state',
      cell: ({ resolved_at, ending }) => (resolved_at ? `${ending ?? 'ended'} ${relativeTime(resolved_at)}` : 'open'),
    },
    { title: 'message', cell: (alert) => alertText(alert), maxWidth: 2000 },
  ]);
}

async function alerts(options: JsonOption & { all?: boolean; dismiss?: number }): Promise<void> {
  const drover = connect();
  if (options.dismiss !== undefined) {
    const reply = await drover.dismissAlert(options.dismiss);
    if (reply.dismissed === false)
      throw new DroverError('not_found', `No open alert has the id ${options.dismiss}. See: drover alerts --all`);
    return print(options, reply, () => `Dismissed alert ${options.dismiss}. It comes back if its cause persists.`);
  }
  const found = await allPages(
    (page) => drover.alerts(options.all ? page : { ...page, open: true }),
    (alert) => alert.id,
  );
  const none = options.all ? 'There has been no alert.' : 'No alert is open.';
  print(options, found, () => (found.length === 0 ? none : alertTable(found)));
}

export function register(program: Command): void {
  clientCommand(program, 'alerts', 'list the open alerts')
    .option('--all', 'include those that have ended')
    .option('--dismiss <id>', 'close one', wholeNumber)
    .action(alerts);
}
