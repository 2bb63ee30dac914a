import type { ReactElement } from 'react';
import { formatDph, formatUsd, formatUsdEach, plural } from '../../domain/format.js';
import { states } from '../../domain/instance/lifecycle.js';
import { levers } from '../../domain/spend/savings.js';
import { hourMs } from '../../domain/time.js';
import { describeSaving } from '../../domain/views/prices.js';
import type { MarketOverview, Overview } from '../../domain/views/replies.js';
import { useSettings } from '../data/queries.js';
import { useUnit } from '../data/unit.js';
import { useLiveInstances, waitsToTakeOver } from '../instances/live.js';
import { formatCents, formatPercent, shown } from '../parts/figures.js';
import { Meter } from '../parts/meter.js';
import { Stat } from '../parts/stat.js';
import { Dot, type Tone } from '../parts/tag.js';
import { formatSpan } from '../parts/time.js';
import { InlineSetting } from '../settings/inline-setting.js';

interface CardProps {
  overview: Overview;
}

export function Spend({ overview }: CardProps): ReactElement {
  const { dph, billed_dph = dph, max_dph, spent_24h_usd, max_usd_per_day } = overview;
  const isOver = dph > max_dph + 1e-9;
  const [tone, reserved] = [isOver ? 'red' : 'blue', dph - billed_dph] as const;
  return (
    <Stat name="Spend" value={formatUsd(billed_dph)} unit={`of ${formatDph(max_dph)}`} tone={isOver ? tone : undefined}>
      <Meter
        limit={max_dph}
        parts={[
          { name: 'Spend', value: billed_dph, tone },
          { name: 'Reserved', value: reserved, tone, faint: true },
        ]}
      />
      {reserved > 1e-9 && <p>{formatDph(reserved)} more reserved for stopped machines</p>}
      <p title="By drover's own count, in which downloads are estimates">
        {spent_24h_usd > 0 && 'About '}
        {formatCents(spent_24h_usd)} {max_usd_per_day !== null && `of ${formatCents(max_usd_per_day)} `}in 24 h
      </p>
      <InlineSetting name="Budget" setting="max_dph" value={max_dph} text={formatDph(max_dph)} />
    </Stat>
  );
}

export function CostPerTask({ overview: { usd_per_proof, instances, held, savings } }: CardProps): ReactElement {
  const limit = useSettings().data?.max_usd_per_proof;
  const { one, many } = useUnit();
  const saved = levers.flatMap((lever) => (savings?.[lever] ? describeSaving(lever, savings[lever]) : []));
  const hasIdle = states.some((state) => state !== 'running' && (instances[state] ?? 0) > 0);
  const live = useLiveInstances().data ?? [];
  const isReplacing = live.some((each) => each.state === 'running' && waitsToTakeOver(each, live));
  const whyUnknown = instances.running > 0 ? 'No running machine counts' : 'No machine is running';
  return (
    <Stat name={`Cost per ${one}`} value={shown(usd_per_proof, formatUsdEach)}>
      <p>
        {usd_per_proof === null ? whyUnknown : `${formatCents(usd_per_proof * 1000)} per 1,000 ${many}, at full load`}
      </p>
      {usd_per_proof !== null && hasIdle && <p>Includes idle machines</p>}
      {usd_per_proof !== null && isReplacing && <p>Includes both machines of a replacement</p>}
      {held && (
        <p>
          Without {formatDph(held.dph)} for {plural(held.machines, 'held machine')}
        </p>
      )}
      {limit != null && <p>At most {formatUsdEach(limit)} a machine</p>}
      {saved.map(({ title, outcome, detail }) => (
        <p key={title} title={detail}>
          {title} in 24 h: {outcome}
        </p>
      ))}
    </Stat>
  );
}

export function Margin({ earnings }: { earnings: NonNullable<Overview['earnings']> }): ReactElement {
  const { many, each } = useUnit();
  const { margin_usd: margin, revenue_usd: revenue, break_even_usd, uncounted_usd = 0 } = earnings.today ?? {};
  const whyUnknown = earnings.today === null ? 'Nothing was spent' : `Unknown: no ${many} were counted`;
  return (
    <Stat
      name="Margin today"
      value={shown(margin, formatCents)}
      unit={revenue && margin != null && margin > 0 ? formatPercent(margin / revenue) : null}
      tone={(margin ?? 0) < 0 ? 'red' : undefined}
    >
      <p>{revenue == null ? whyUnknown : `On ${formatCents(revenue)} of revenue since 00:00 UTC`}</p>
      {margin != null && uncounted_usd > 0 && <p>Without {formatCents(uncounted_usd)} on uncounted machines</p>}
      <p>
        You earn {formatUsdEach(earnings.revenue_per_proof)} {each}
        {break_even_usd != null && `, and break even at ${formatUsdEach(break_even_usd)}`}
      </p>
      {earnings.yesterday && <p>Yesterday {shown(earnings.yesterday.margin_usd, formatCents)}</p>}
    </Stat>
  );
}

function stateOf(market: MarketOverview, pauses: Overview['pauses']): { name: string; tone: Tone } {
  if (market.stale) return { name: 'stale', tone: 'orange' };
  if (!market.renting) return { name: 'no new rentals', tone: 'gray' };
  if (pauses.some((pause) => (pause.market ?? market.name) === market.name)) return { name: 'paused', tone: 'orange' };
  return market.offers_problem === null ? { name: 'open', tone: 'green' } : { name: 'no offers', tone: 'orange' };
}

export function Runway({ overview: { markets = [], pauses, runway_hours } }: CardProps): ReactElement {
  const minimumSeconds = useSettings().data?.min_runway ?? 0;
  const isShort = runway_hours !== null && runway_hours * 3600 < minimumSeconds;
  const value = shown(runway_hours, (hours) => formatSpan(hours * hourMs));
  const isOneOfMany = markets.length > 1;
  return (
    <Stat name="Credit runway" value={value} tone={isShort ? 'red' : undefined}>
      {markets.length === 0 && <p>No market is in use</p>}
      {markets.map((market) => {
        const { name, title, credit_usd: credit, runway_hours: hours, machines } = market;
        const state = stateOf(market, pauses);
        return (
          <div key={name}>
            <p>
              {credit === null ? `The ${title} credit is not known` : `${formatCents(credit)} of ${title} credit`}
              {isOneOfMany && hours !== null && `, for ${formatSpan(hours * hourMs)}`}
            </p>
            {isOneOfMany && (
              <p>
                <Dot tone={state.tone} /> {state.name} · {plural(machines, 'machine')}
              </p>
            )}
          </div>
        );
      })}
    </Stat>
  );
}
