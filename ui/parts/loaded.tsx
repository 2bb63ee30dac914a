import { Skeleton } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { connection } from '../data/changes.js';
import { useStore } from '../data/store.js';
import { Failure, Notice } from './notice.js';

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  height?: number;
  children: (data: T) => ReactNode;
}

/** Shows a query's answer. When a later fetch fails, the last answer stays and is marked as old. */
export function Loaded<T>({ query: { data, error }, height = 120, children }: LoadedProps<T>): ReactNode {
  const isLive = useStore(connection).kind === 'live';
  if (data === undefined) return error ? <Failure error={error} /> : <Skeleton height={height} aria-busy />;
  return (
    <>
      {error && isLive && (
        <Notice tone="orange" title="Not up to date.">
          {error.message}
        </Notice>
      )}
      {children(data)}
    </>
  );
}
