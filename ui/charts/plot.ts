import uPlot from 'uplot';
import type { Mark, MarkKind } from '../../domain/views/page-data.js';
import type { Tone } from '../parts/tag.js';

export interface Line {
  name: string;
  tone: Tone;
  look: 'area' | 'line' | 'dashed' | 'bars' | 'points';
}

export const markLooks: Record<MarkKind, { name: string; tone: Tone; glyph: string }> = {
  launch: { name: 'Launch', tone: 'green', glyph: '▲' },
  kill: { name: 'Kill', tone: 'red', glyph: '▼' },
  setting: { name: 'Setting', tone: 'purple', glyph: '◆' },
};

export interface PlotSpec {
  lines: readonly Line[];
  format: (value: number) => string;
  marks: () => readonly Mark[];
  /** The index of the point under the pointer. */
  onPoint: (index: number | null) => void;
}

/** The axis has no room for longer numbers. */
const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const daySeconds = 86_400;
const markRowPx = 9;
/** Gives a chart of zeros whole numbers on its axis. */
const emptyTop = 4;

/** A canvas cannot use CSS variables, so they are read each time it is drawn. */
const colourOf = (name: string): string => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function seriesOf({ name, tone, look }: Line): uPlot.Series {
  const colour = (): string => colourOf(`${tone}-fill`);
  const common = { label: name, stroke: colour, points: { show: false } };
  if (look === 'points') return { ...common, paths: () => null, points: { show: true, size: 8, fill: colour } };
  if (look === 'bars') return { ...common, width: 0, fill: colour, paths: uPlot.paths.bars?.({ size: [0.7, 48] }) };
  return {
    ...common,
    width: 1.5,
    paths: uPlot.paths.stepped?.({ align: 1 }),
    ...(look === 'dashed' && { dash: [4 * uPlot.pxRatio, 3 * uPlot.pxRatio] }),
    ...(look === 'area' && { fill: () => `${colour()}22` }),
  };
}

function drawMarks(plot: uPlot, marks: readonly Mark[]): void {
  const { ctx, bbox } = plot;
  const kinds = Object.keys(markLooks);
  ctx.save();
  ctx.font = `${9 * uPlot.pxRatio}px sans-serif`;
  ctx.textAlign = 'center';
  ctx.textBaseline = 'bottom';
  for (const [kind, { tone, glyph }] of Object.entries(markLooks)) {
    ctx.fillStyle = colourOf(`${tone}-fill`);
    const y = bbox.top - kinds.indexOf(kind) * markRowPx * uPlot.pxRatio;
    for (const mark of marks.filter((each) => each.kind === kind)) {
      ctx.fillText(glyph, plot.valToPos(Date.parse(mark.at) / 1000, 'x', true), y);
    }
  }
  ctx.restore();
}

function tickLabel(seconds: number, stepSeconds: number, timeZone: string | undefined): string {
  const date = new Date(seconds * 1000);
  if (stepSeconds >= daySeconds)
    return date.toLocaleDateString(undefined, { month: 'short', day: 'numeric', timeZone });
  const second = stepSeconds < 60 ? '2-digit' : undefined;
  const weekday = stepSeconds >= 8 * 3600 ? 'short' : undefined;
  return date.toLocaleTimeString(undefined, { weekday, hour: '2-digit', minute: '2-digit', second, hourCycle: 'h23' });
}

/** Bars stand for UTC days. */
export function createPlot(box: HTMLElement, { lines, format, marks, onPoint }: PlotSpec): uPlot {
  const isDaily = lines.some((line) => line.look === 'bars');
  const axis = { stroke: () => colourOf('muted'), font: '11px Inter, sans-serif', ticks: { show: false } };
  const options: uPlot.Options = {
    width: box.clientWidth,
    height: box.clientHeight,
    padding: [isDaily ? 8 : 3 * markRowPx + 2, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: !isDaily } },
    series: [{}, ...lines.map(seriesOf)],
    scales: {
      x: { range: (_, min, max) => (isDaily ? [min - daySeconds / 2, max + daySeconds / 2] : [min, max]) },
      y: { range: (_, _min, max) => [0, max > 0 ? max * 1.08 : emptyTop] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 80,
        grid: { show: false },
        ...(isDaily && { incrs: [1, 2, 7, 14, 30].map((days) => days * daySeconds) }),
        values: (_, ticks, _axis, _space, step) => ticks.map((at) => tickLabel(at, step, isDaily ? 'UTC' : undefined)),
      },
      {
        ...axis,
        size: 56,
        space: 36,
        grid: { stroke: () => colourOf('line'), width: 1 },
        values: (_, ticks) => ticks.map((value) => (Math.abs(value) < 1e5 ? format(value) : compact.format(value))),
      },
    ],
    ...(isDaily && { tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), 'Etc/UTC') }),
    hooks: {
      draw: [(plot) => drawMarks(plot, marks())],
      setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)],
    },
  };
  return new uPlot(options, [[], ...lines.map(() => [])], box);
}
