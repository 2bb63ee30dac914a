import type { ReactElement } from 'react';
import { formatUsdEach } from '../../domain/format.js';
import type { SpendFigures } from '../../domain/spend/report.js';
import type { DayEarnings } from '../../domain/views/replies.js';
import { useUnit } from '../data/unit.js';
import { formatCents, formatCount, formatPercent, shown } from '../parts/figures.js';
import { Stat } from '../parts/stat.js';

interface EarningsProps {
  /** Null when nothing was spent. */
  figures: SpendFigures | DayEarnings | null;
  price: number;
  /** Ends each card's name. */
  when?: string;
  yesterday?: DayEarnings | null;
}

export function EarningsCards({ figures, price, when = '', yesterday }: EarningsProps): ReactElement {
  const { many, each } = useUnit();
  const {
    revenue_usd: revenue,
    margin_usd: margin,
    break_even_usd,
    uncounted_usd = 0,
    proofs,
    usd = 0,
  } = figures ?? {};
  const whyUnknown = usd === 0 ? 'Nothing was spent' : `Unknown: no ${many} were counted`;
  const before = (figure: 'revenue_usd' | 'margin_usd' | 'break_even_usd', format = formatCents) =>
    yesterday && <p>Yesterday {shown(yesterday[figure], format)}</p>;
  return (
    <div className="stats">
      <Stat name={`Revenue${when}`} value={shown(revenue, formatCents)}>
        <p>{revenue == null ? whyUnknown : `For ${formatCount(proofs ?? 0)} completed`}</p>
        {before('revenue_usd')}
      </Stat>
      <Stat
        name={`Margin${when}`}
        value={shown(margin, formatCents)}
        unit={revenue && margin != null ? formatPercent(margin / revenue) : null}
        tone={(margin ?? 0) < 0 ? 'red' : undefined}
      >
        <p>{margin == null ? whyUnknown : `After ${formatCents(usd - uncounted_usd)} spent`}</p>
        {margin != null && uncounted_usd > 0 && (
          <p>
            Without {formatCents(uncounted_usd)} on machines whose {many} were not counted
          </p>
        )}
        {before('margin_usd')}
      </Stat>
      <Stat name={`Break-even price${when}`} value={shown(break_even_usd, formatUsdEach)}>
        <p>
          You earn {formatUsdEach(price)} {each}
        </p>
        {before('break_even_usd', formatUsdEach)}
      </Stat>
    </div>
  );
}
