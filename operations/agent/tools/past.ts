import { z } from 'zod';
import { takeFitting } from '../../../domain/agent/budget.js';
import { oneLine } from '../../../domain/format.js';
import { priceOf } from '../../../domain/market/offer.js';
import { type SpendFigures, type SpendRow, spendGroupings } from '../../../domain/spend/report.js';
import { instanceInput, lineInput } from './inputs.js';
import { dollars, hardwareOf, listing, rounded, withLog } from './listing.js';
import { defineTool } from './tool.js';

const mostRows = 31;

const figuresOf = ({
  usd,
  hours,
  wasted_usd,
  proofs,
  usd_per_proof,
  revenue_usd,
  margin_usd,
}: SpendFigures): object => ({
  usd: dollars(usd),
  machine_hours: rounded(hours),
  wasted_usd: wasted_usd > 0 ? dollars(wasted_usd) : undefined,
  proofs: proofs ?? undefined,
  usd_per_proof: rounded(usd_per_proof) ?? undefined,
  revenue_usd: revenue_usd && dollars(revenue_usd),
  margin_usd: margin_usd && dollars(margin_usd),
});

export const getSpend = defineTool({
  name: 'get_spend',
  category: 'read-only',
  description: 'What the fleet cost, by default today (UTC).',
  input: {
    from: lineInput(40).optional().describe('2026-01-31, yesterday, 7d'),
    to: lineInput(40).optional(),
    by: z.enum(spendGroupings, { error: `must be one of ${spendGroupings.join(', ')}` }).optional(),
  },
  async read({ from, to, by = 'day' }, { world, resultTokens }) {
    const report = await world.spend({ from: from ?? to ?? 'today', to, by, limit: mostRows });
    const rows = report.by[by] ?? [];
    const facts = {
      from: report.from,
      until: report.to,
      total: {
        ...figuresOf(report.total),
        download_usd: dollars(report.total.download_usd),
        rentals: report.total.rentals,
      },
    };
    const rowOf = (row: SpendRow): object => ({ [by]: oneLine(row.key, 60), ...figuresOf(row) });
    const ordered = by === 'day' ? rows.toReversed() : rows;
    const { result, shown } = listing(facts, 'rows', ordered, rowOf, { resultTokens, mostRows });
    const left = rows.length - shown.length + (report.omitted?.[by] ?? 0);
    return { ...result, more: left > 0 ? `${left} more, which the total includes` : undefined };
  },
});

export const getInstance = defineTool({
  name: 'get_instance',
  category: 'read-only',
  description: "One machine's host, timeline, cost, last log lines and why it ended.",
  input: { instance: instanceInput },
  async read({ instance: name }, { world, resultTokens }) {
    const { instance, timeline, cost_usd, proofs_done, log } = await world.record(name);
    const newestFirst = timeline
      .map(({ at, to_state, reason }) => `${at.slice(0, 19)}Z ${to_state}: ${oneLine(reason, 200)}`)
      .reverse();
    const events = takeFitting(newestFirst, resultTokens / 2, (line) => JSON.stringify(line)).reverse();
    const result = {
      instance: instance.label,
      state: instance.state,
      kill_cause: instance.kill_cause ?? undefined,
      kill_reason: instance.kill_reason === null ? undefined : oneLine(instance.kill_reason, 400),
      ...hardwareOf(instance.offer),
      dph: rounded(priceOf(instance)),
      rate: rounded(instance.observed_rate ?? instance.bench_rate) ?? undefined,
      cost_usd: dollars(cost_usd),
      proofs_done: proofs_done ?? undefined,
      earlier_events: timeline.length - events.length || undefined,
      timeline: events,
    };
    return withLog(result, {}, log, resultTokens);
  },
});
