import type { ReactElement, ReactNode } from 'react';
import type { Channel } from '../../domain/audit/actor.js';
import type { AuditEntry } from '../../domain/audit/entry.js';
import { Ago } from '../parts/time.js';

/** For the others, the name says it all. */
const channels: Partial<Record<Channel, string>> = {
  api: ' through the API',
  cli: ' on the command line',
  dashboard: ' in the dashboard',
  temporal: ' through Temporal',
  mcp: ' through MCP',
};

interface BylineProps {
  entry: Pick<AuditEntry, 'at' | 'by' | 'via' | 'reason'>;
  /** Stands before "by". */
  children?: ReactNode;
}

/** Who did something, how, when and why. */
export function Byline({ entry: { at, by, via, reason }, children }: BylineProps): ReactElement {
  return (
    <p className="muted">
      {children ? <>{children}, by</> : 'By'} {by}
      {channels[via]}, <Ago at={at} />
      {reason && `: ${reason}`}
    </p>
  );
}
