import { Button, Checkbox, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SubmitEvent, useState } from 'react';
import { plural } from '../../domain/format.js';
import { marketTitle } from '../../domain/market/markets.js';
import type { MarketSearch } from '../../domain/views/replies.js';
import { announce, useAction } from '../data/action.js';
import { queryClient } from '../data/changes.js';
import { useLive, useOverview, useSettings } from '../data/queries.js';
import { client } from '../data/session.js';
import { OfferProblems } from '../overview/attention.js';
import { Loaded } from '../parts/loaded.js';
import { Failure, Notice } from '../parts/notice.js';
import { View } from '../parts/panel.js';
import { Ago } from '../parts/time.js';
import { changeSettings } from '../settings/change.js';
import { OfferTable } from './offer-table.js';

/** The list itself shows the stored search, and spends no quota. `onSearched` gets undefined for the fleet's filter. */
function FilterForm({ onSearched }: { onSearched: (filter: string | undefined) => void }): ReactElement {
  const fleetFilter = useSettings().data?.offer_filter ?? '';
  const [draft, setDraft] = useState<string | null>(null);
  const own = draft === null || ['', fleetFilter].includes(draft.trim()) ? undefined : draft.trim();
  const search = useMutation({
    async mutationFn(filter: string | undefined) {
      queryClient.setQueryData(['offers', filter], await client.offers({ filter }));
      onSearched(filter);
    },
  });
  const adopt = useAction('Could not change offer_filter', (offer_filter: string) =>
    changeSettings({ offer_filter }, () => announce('The fleet now uses this filter.')),
  );

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    search.mutate(own);
  }

  return (
    <>
      <form className="filter-form" onSubmit={submit}>
        <TextInput
          className="code-input"
          aria-label="Offer filter"
          aria-keyshortcuts="/"
          placeholder={fleetFilter}
          spellCheck={false}
          autoCapitalize="off"
          value={draft ?? fleetFilter}
          onChange={(event) => setDraft(event.currentTarget.value)}
        />
        <Button type="submit" variant="filled" loading={search.isPending}>
          Search
        </Button>
        {own !== undefined && (
          <Button loading={adopt.isPending} onClick={() => adopt.mutate(own)}>
            Use for the fleet
          </Button>
        )}
      </form>
      <Failure error={search.error} />
    </>
  );
}

/** `said` is what the page says of the markets elsewhere. */
function SearchNotes({ search, said }: { search: MarketSearch; said: string }): ReactElement {
  const { market, problem, unjudged_terms } = search;
  return (
    <>
      {problem && !said.includes(problem) && (
        <Notice tone="orange" title={`${marketTitle(market)}:`}>
          {problem}
        </Notice>
      )}
      {unjudged_terms.length > 0 && (
        <p className="muted">
          {marketTitle(market)} cannot judge <code className="prose">{unjudged_terms.join(' ')}</code>, so its offers
          pass these terms.
        </p>
      )}
    </>
  );
}

export function OffersView(): ReactElement {
  const markets = useOverview().data?.markets ?? [];
  const [filter, setFilter] = useState<string>();
  const [hidesBanned, setHidesBanned] = useState(true);
  const stored = useLive(['offers', filter], ['offers', 'instances', 'settings'], () =>
    client.offers({ filter, stored: true }),
  );
  const said = [stored.data?.why_empty, ...markets.map(({ offers_problem }) => offers_problem)].join(' ');
  const note = stored.data && (
    <>
      {plural(stored.data.offers.length, 'offer')}, searched <Ago at={stored.data.searched_at} />
    </>
  );
  const controls = (
    <Checkbox
      label="Hide banned hosts"
      checked={hidesBanned}
      onChange={(event) => setHidesBanned(event.currentTarget.checked)}
    />
  );
  return (
    <View title="Offers" note={note} controls={controls}>
      <FilterForm onSearched={setFilter} />
      <OfferProblems markets={markets} />
      {stored.data?.markets?.map((search) => (
        <SearchNotes key={search.market} search={search} said={said} />
      ))}
      <Loaded query={stored}>
        {({ offers, why_empty }) => (
          <OfferTable whyEmpty={why_empty} offers={offers.filter((row) => !(hidesBanned && row.is_bad_host))} />
        )}
      </Loaded>
    </View>
  );
}
