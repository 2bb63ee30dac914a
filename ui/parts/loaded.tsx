import { Skeleton } from '@mantine/core';
import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { answeredAt, useIsFresh } from '../data/queries.js';
import { Failure, Notice } from './notice.js';
import { Ago } from './time.js';

interface LoadedProps<T> {
  query: UseQueryResult<T>;
  height?: number;
  children: (data: T) => ReactNode;
}

/** Shows a query's answer. When a later fetch fails, the last answer stays and is marked as old. */
export function Loaded<T>({ query, height = 120, children }: LoadedProps<T>): ReactNode {
  const { data, error } = query;
  const isLive = useIsFresh();
  if (data === undefined) return error ? <Failure error={error} /> : <Skeleton height={height} aria-busy />;
  return (
    <>
      {error && isLive && (
        <div className="outdated">
          <Notice tone="orange" title="Not up to date.">
            {error.message} This is from <Ago at={answeredAt(query)} />.
          </Notice>
        </div>
      )}
      {children(data)}
    </>
  );
}
