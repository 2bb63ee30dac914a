import type { ReactElement } from 'react';
import { formatUsdEach } from '../../domain/format.js';
import type { SpendFigures } from '../../domain/spend/report.js';
import { useUnit } from '../data/unit.js';
import { formatCents, formatCount, formatPercent, shown } from '../parts/figures.js';
import { Stat } from '../parts/stat.js';

export function EarningsCards({ figures, price }: { figures: SpendFigures; price: number }): ReactElement {
  const { many, each } = useUnit();
  const { revenue_usd: revenue, margin_usd: margin, break_even_usd, uncounted_usd = 0, proofs, usd } = figures;
  const whyUnknown = usd === 0 ? 'Nothing was spent' : `Unknown: no ${many} were counted`;
  return (
    <div className="stats">
      <Stat name="Revenue" value={shown(revenue, formatCents)}>
        <p>{revenue == null ? whyUnknown : `For ${formatCount(proofs ?? 0)} completed`}</p>
      </Stat>
      <Stat
        name="Margin"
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
      </Stat>
      <Stat name="Break-even price" value={shown(break_even_usd, formatUsdEach)}>
        <p>
          You earn {formatUsdEach(price)} {each}
        </p>
      </Stat>
    </div>
  );
}
