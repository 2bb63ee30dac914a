import { Button, Checkbox, TextInput } from '@mantine/core';
import { useSessionStorage } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SubmitEvent, useState } from 'react';
import { plural } from '../../domain/format.js';
import { marketTitle } from '../../domain/market/markets.js';
import type { MarketSearch, OfferList } from '../../domain/views/replies.js';
import { useAction } from '../data/action.js';
import { storageKey } from '../data/base-path.js';
import { isReadOnly, queryClient } from '../data/changes.js';
import { useLive, useOverview, useSettings } from '../data/queries.js';
import { client } from '../data/session.js';
import { OfferProblems } from '../overview/attention.js';
import { Loaded } from '../parts/loaded.js';
import { Failure, Notice } from '../parts/notice.js';
import { View } from '../parts/panel.js';
import { Ago } from '../parts/time.js';
import { changeSettings } from '../settings/change.js';
import { OfferTable } from './offer-table.js';

interface FilterFormProps {
  /** Undefined is the fleet's filter, here and in `onSearch`. */
  filter: string | undefined;
  isSearching: boolean;
  onSearch: (filter: string | undefined) => void;
}

function FilterForm({ filter, isSearching, onSearch }: FilterFormProps): ReactElement {
  const fleetFilter = useSettings().data?.offer_filter ?? '';
  const [draft, setDraft] = useState(filter);
  const own = draft === undefined || ['', fleetFilter].includes(draft.trim()) ? undefined : draft.trim();
  // The fleet's filter when the edit began. It lasts as long as a filter that was searched for does.
  const [base, setBase] = useSessionStorage<string>({
    key: storageKey('offer-filter-base'),
    getInitialValueInEffect: false,
  });
  const adopt = useAction('Could not change offer_filter', (offer_filter: string) =>
    changeSettings({ offer_filter }, { offer_filter: base }),
  );

  function edit(typed: string): void {
    if (own === undefined) setBase(fleetFilter);
    setDraft(typed);
  }

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!isSearching) onSearch(own);
  }

  return (
    <form className="filter-form" onSubmit={submit}>
      <TextInput
        className="code-input"
        aria-label="Offer filter"
        aria-keyshortcuts="/"
        placeholder={fleetFilter}
        spellCheck={false}
        autoCapitalize="off"
        value={draft ?? fleetFilter}
        onChange={(event) => edit(event.currentTarget.value)}
      />
      <Button type="submit" variant="filled" loading={isSearching}>
        Search
      </Button>
      {own !== undefined && (
        <Button loading={adopt.isPending} onClick={() => adopt.mutate(own)}>
          Use for the fleet
        </Button>
      )}
    </form>
  );
}

/** `said` is what the page says of the markets elsewhere. */
function SearchNotes({ search, said }: { search: MarketSearch; said: string }): ReactElement {
  const { market, problem, cut, unjudged_terms } = search;
  const title = marketTitle(market);
  return (
    <>
      {problem && !said.includes(problem) && (
        <Notice tone="orange" title={`${title}:`}>
          {problem}
        </Notice>
      )}
      {cut && (
        <Notice tone="gray" title={`${title} has more offers than these.`}>
          {cut}
        </Notice>
      )}
      {unjudged_terms.length > 0 && (
        <p className="muted">
          {title} cannot judge <code className="prose">{unjudged_terms.join(' ')}</code>, so its offers pass these
          terms.
        </p>
      )}
    </>
  );
}

/** Only the answer to a search says why a market failed or had nothing. That holds until the market is searched again. */
function withProblemsOf(searched: OfferList | undefined, stored: OfferList | undefined): MarketSearch[] {
  return (stored?.markets ?? []).map((search) => {
    const answer = searched?.markets?.find(({ market }) => market === search.market);
    const isOutdated = (search.searched_at ?? '') > (answer?.searched_at ?? searched?.searched_at ?? '');
    return { ...search, problem: search.problem ?? (isOutdated ? null : (answer?.problem ?? null)) };
  });
}

export function OffersView(): ReactElement {
  const markets = useOverview().data?.markets ?? [];
  const [{ filter, hidesBanned }, setChosen] = useSessionStorage<{ filter?: string; hidesBanned: boolean }>({
    key: storageKey('offer-filter'),
    defaultValue: { hidesBanned: true },
    getInitialValueInEffect: false,
  });
  // The list shows the stored search, and so spends no quota while it is open.
  const stored = useLive(['offers', filter], ['offers', 'instances', 'settings'], () =>
    client.offers({ filter, stored: true }),
  );
  const search = useMutation({
    mutationFn: (wanted: string | undefined) => client.offers({ filter: wanted, fresh: true }),
    onSuccess(list, wanted) {
      queryClient.setQueryData(['offers', wanted], list);
      setChosen((chosen) => ({ ...chosen, filter: wanted }));
    },
  });

  const all = stored.data?.offers ?? [];
  const offers = all.filter((row) => !(hidesBanned && row.is_bad_host));
  const hidden = all.length - offers.length;
  const searches = withProblemsOf(search.data, stored.data);
  const reasons = all.length === 0 ? searches.flatMap(({ problem }) => problem ?? []).join(' ') : '';
  const whyEmpty = hidden > 0 ? 'Every offer that passes this filter is on a banned host.' : reasons;
  const said = [reasons, ...markets.map(({ offers_problem }) => offers_problem)].join(' ');
  const note = stored.data && (
    <>
      {plural(offers.length, 'offer')}
      {hidden > 0 && ` and ${hidden} hidden`}, searched <Ago at={stored.data.searched_at} />
    </>
  );
  const controls = (
    <Checkbox
      label="Hide banned hosts"
      checked={hidesBanned}
      onChange={(event) => setChosen({ filter, hidesBanned: event.currentTarget.checked })}
    />
  );
  return (
    <View title="Offers" note={note} controls={controls}>
      {!isReadOnly() && <FilterForm filter={filter} isSearching={search.isPending} onSearch={search.mutate} />}
      <Failure error={search.error} />
      <OfferProblems markets={markets} />
      {searches.map((each) => (
        <SearchNotes key={each.market} search={each} said={said} />
      ))}
      <Loaded query={stored}>
        {() => <OfferTable offers={offers} whyEmpty={whyEmpty || 'No offer passes this filter.'} />}
      </Loaded>
    </View>
  );
}
