import type { ApprovalReceipt } from '../../domain/agent/views.js';
import { DroverError } from '../../domain/errors.js';
import { oneLine } from '../../domain/format.js';
import { connect } from '../client/connect.js';
import { type JsonOption, print } from '../client/output.js';
import { describeWaiting } from './describe.js';

export interface DecideOptions extends JsonOption {
  all?: boolean;
  reason?: string;
}

/** Decides on one approval or on all that wait. With neither it lists them. */
export async function decide(
  verb: 'approve' | 'reject',
  id: string | undefined,
  options: DecideOptions,
): Promise<void> {
  if (id !== undefined && options.all) throw new DroverError('invalid', 'Give an id or --all, not both.');
  const client = connect();
  const send = (each: string | number): Promise<ApprovalReceipt> =>
    verb === 'approve' ? client.approve(each) : client.reject(each, options.reason);
  const line = ({ approval }: ApprovalReceipt): string =>
    oneLine(`${verb === 'approve' ? 'Approved' : 'Rejected'} ${approval.id}: ${approval.description}`);
  if (id !== undefined) return print(options, await send(id), line);

  const waiting = await client.approvals({ state: 'waiting' });
  if (!options.all || waiting.length === 0) return print(options, waiting, describeWaiting);
  const receipts: ApprovalReceipt[] = [];
  try {
    for (const approval of waiting) receipts.push(await send(approval.id));
  } finally {
    if (receipts.length > 0) print(options, receipts, (all) => all.map(line).join('\n'));
  }
}
