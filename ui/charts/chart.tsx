import { useComputedColorScheme } from '@mantine/core';
import {
  type CSSProperties,
  type KeyboardEvent,
  type ReactElement,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useRef,
  useState,
} from 'react';
import type uPlot from 'uplot';
import type { Mark } from '../../domain/views/page-data.js';
import { shown } from '../parts/figures.js';
import { createPlot, type Line } from './plot.js';

interface ChartProps {
  label: string;
  /** Constant, as is `format`: a new value makes a new plot. */
  lines: readonly Line[];
  format: (value: number) => string;
  /** Unix seconds, then a column for each line. */
  data: uPlot.AlignedData;
  marks?: readonly Mark[];
  /** Describes the point under the pointer. */
  describe: (index: number) => ReactNode;
}

const strides = new Map([
  ['ArrowLeft', -1],
  ['ArrowRight', 1],
  ['PageDown', -20],
  ['PageUp', 20],
  ['Home', Number.NEGATIVE_INFINITY],
  ['End', Number.POSITIVE_INFINITY],
]);
const tipGapPx = 10;

const leftOf = (plot: uPlot, index: number): number => plot.valToPos(plot.data[0][index] ?? 0, 'x');

/** On the side of the point that has more room. */
function beside(plot: uPlot, leftInPlotPx: number): CSSProperties {
  const leftPx = plot.over.offsetLeft + leftInPlotPx;
  return leftPx < plot.width / 2 ? { left: leftPx + tipGapPx } : { right: plot.width - leftPx + tipGapPx };
}

/** The legend gives the figures at the point that the pointer or the arrow keys have chosen, and otherwise the latest. */
export function Chart({ label, lines, format, data, marks, describe }: ChartProps): ReactElement {
  const box = useRef<HTMLDivElement>(null);
  const [plot, setPlot] = useState<uPlot | null>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const scheme = useComputedColorScheme();
  const currentMarks = useEffectEvent(() => marks ?? []);

  useEffect(() => {
    const element = box.current;
    if (element === null) return;
    const created = createPlot(element, { lines, format, marks: () => currentMarks(), onPoint: setPointed });
    const resizing = new ResizeObserver(() =>
      created.setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    resizing.observe(element);
    setPlot(created);
    return () => {
      resizing.disconnect();
      created.destroy();
    };
  }, [lines, format]);

  useEffect(() => {
    if (scheme) plot?.setData(data);
  }, [plot, data, scheme]);

  const last = data[0].length - 1;
  const index = Math.min(pointed ?? last, last);
  const figures = lines.flatMap((line, position) => {
    const values = Array.from(data[position + 1] ?? []);
    return values.some((value) => value != null) ? { ...line, text: shown(values[index], format) } : [];
  });

  function step(event: KeyboardEvent): void {
    const stride = strides.get(event.key);
    if (plot === null || stride === undefined) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(last, index + stride));
    plot.setCursor({ left: Math.max(0, leftOf(plot, next)), top: 0 });
    setPointed(next);
  }

  return (
    <figure className="chart">
      <ul className="legend">
        {figures.map(({ name, tone, look, text }) => (
          <li key={name}>
            <span className="swatch" data-tone={tone} data-look={look} /> {name} <strong>{text}</strong>
          </li>
        ))}
      </ul>
      <div
        className="plot"
        ref={box}
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={index}
        aria-valuetext={figures.map(({ name, text }) => `${name} ${text}`).join(', ')}
        onKeyDown={step}
        onBlur={() => plot?.setCursor({ left: -1, top: -1 })}
      />
      {plot !== null && pointed !== null && (
        <div className="card chart-tip" role="status" style={beside(plot, leftOf(plot, index))}>
          {describe(index)}
        </div>
      )}
    </figure>
  );
}
