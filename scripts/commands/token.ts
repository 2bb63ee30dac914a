import type { Command } from 'commander';
import type { TokenView } from '../../domain/audit/entry.js';
import { oneLine } from '../../domain/format.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print, utcTime } from '../client/output.js';
import { table } from '../client/table.js';

/** The token alone goes to standard output, so that it can be piped into a file. */
async function create(name: string, options: JsonOption & { readOnly?: boolean }): Promise<void> {
  const created = await connect().createToken(name, { read_only: options.readOnly ?? false });
  print(options, created, ({ token }) => token);
  console.error(`This is the only time that it is shown. Its holder sets it as DROVER_TOKEN.`);
}

function tokenTable(tokens: readonly TokenView[]): string {
  if (tokens.length === 0) return 'There is no named token.';
  return table(tokens, [
    { title: 'name', cell: ({ name }) => name, maxWidth: 60 },
    { title: 'may', cell: ({ read_only }) => (read_only ? 'look' : 'look and change') },
    { title: 'created', cell: ({ created_at }) => utcTime(created_at) },
  ]);
}

export function register(program: Command): void {
  const token = program
    .command('token')
    .description('manage named tokens; needs the DROVER_TOKEN that drover runs with');
  clientCommand(token, 'create', 'make a token, and print it once')
    .argument('<name>', 'what the audit list calls its holder')
    .option('--read-only', 'it may only look')
    .action(create);
  clientCommand(token, 'list', 'list the named tokens').action(async (options: JsonOption) => {
    print(options, await connect().tokens(), tokenTable);
  });
  clientCommand(token, 'revoke', 'end a token at once')
    .argument('<name>')
    .action(async (name: string, options: JsonOption) => {
      print(options, await connect().revokeToken(name), () => `Revoked ${oneLine(name, 60)}.`);
    });
}
