import { useDebouncedValue } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { ApiError } from '../../api/client.js';
import { client } from '../data/session.js';

const typingPauseMs = 400;

/** What the server says against a draft of `offer_filter`, which only the markets' adapters can read. */
export function useFilterProblem(draft: string | undefined): string | null {
  const [asked] = useDebouncedValue(draft, typingPauseMs);
  const { error } = useQuery({
    queryKey: ['filter-check', asked],
    queryFn: () => client.previewConfig({ offer_filter: asked }),
    enabled: asked !== undefined,
    retry: false,
  });
  return asked === draft && error instanceof ApiError && error.status === 400 ? error.message : null;
}
