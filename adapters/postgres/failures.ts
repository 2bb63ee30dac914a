import { messageOf } from '../../domain/errors.js';

const codeOf = (error: unknown): string => (error instanceof Error && 'code' in error ? String(error.code) : '');

export const isReadOnly = (error: unknown): boolean => codeOf(error) === '25006';

/** pg's `query_timeout` has run out. The statement still occupies its connection. */
export const isUnanswered = (error: unknown): boolean =>
  error instanceof Error && error.message === 'Query read timeout';

/** Why Postgres cannot serve a sound statement for now. Null for any other error. */
export function describeDatabaseFailure(error: unknown): string | null {
  if (!(error instanceof Error)) return null;
  if (isReadOnly(error)) return 'Postgres is read-only: it may be a standby, or have default_transaction_read_only on.';
  if (codeOf(error) === '55P03') return 'Another session holds a lock in Postgres that this needs. Try again.';
  const isAway =
    isUnanswered(error) ||
    /^(08|25P03|53|57P|ECONN|EPIPE|ENOENT|ENOTFOUND|ETIMEDOUT|E(HOST|NET)UNREACH|EAI_AGAIN)/.test(codeOf(error)) ||
    /Connection terminated|timeout exceeded when trying to connect|not queryable/.test(error.message);
  return isAway ? `Postgres did not answer: ${messageOf(error)}` : null;
}
