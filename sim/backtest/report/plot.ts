import { ticksPerHour } from '../scenario.js';
import { html, type Markup } from './markup.js';

export interface Line {
  name: string;
  /** The CSS class that colours it. */
  kind: string;
  /** One for each tick. */
  values: readonly number[];
}

const box = { width: 560, height: 230, left: 48, right: 14, top: 8, bottom: 24 };

/** A step of 1, 2 or 5 times a power of ten that divides `highest` into at most five parts. */
function gridStep(highest: number): number {
  const power = 10 ** Math.floor(Math.log10(highest / 5));
  return power * ([1, 2, 5].find((factor) => 5 * factor * power >= highest) ?? 10);
}

const multiples = (step: number, upTo: number): number[] =>
  Array.from({ length: Math.floor(upTo / step + 1e-9) + 1 }, (_, index) => index * step);

/** Lines over time, as inline SVG. Later lines are drawn over earlier ones. */
export function plot(title: string, lines: readonly Line[]): Markup {
  const ticks = Math.max(1, ...lines.map(({ values }) => values.length));
  const highest = Math.max(0.01, ...lines.map(({ values }) => Math.max(...values)));
  const step = gridStep(highest);
  const top = Math.ceil(highest / step) * step;
  const x = (tick: number): string => (box.left + (tick / ticks) * (box.width - box.left - box.right)).toFixed(1);
  const y = (value: number): string => (box.top + (1 - value / top) * (box.height - box.top - box.bottom)).toFixed(1);

  const levels = multiples(step, top).map(
    (value) => html`<line x1="${x(0)}" x2="${x(ticks)}" y1="${y(value)}" y2="${y(value)}"/>
      <text x="${box.left - 6}" y="${y(value)}" dy="4" text-anchor="end">${Number(value.toPrecision(6))}</text>`,
  );
  const hours = ticks / ticksPerHour;
  const times = multiples(hours > 48 ? 24 : Math.ceil(hours / 8), hours).map(
    (hour) =>
      html`<text x="${x(hour * ticksPerHour)}" y="${box.height - 6}" text-anchor="middle">${hours > 48 ? `${hour / 24}d` : `${hour}h`}</text>`,
  );
  const curves = lines.map(({ kind, values }) => {
    const corners = values.flatMap((value, tick) =>
      value === values[tick - 1] && value === values[tick + 1] ? [] : `${x(tick)},${y(value)}`,
    );
    return html`<polyline class="${kind}" points="${corners.join(' ')}"/>`;
  });
  return html`<figure>
    <figcaption><b>${title}</b>${lines.toReversed().map(({ name, kind }) => html`<span><i class="${kind}"></i>${name}</span>`)}</figcaption>
    <svg viewBox="0 0 ${box.width} ${box.height}" role="img" aria-label="${title}">${levels}${times}${curves}</svg>
  </figure>`;
}
