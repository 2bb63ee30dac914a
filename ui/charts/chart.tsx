import { useComputedColorScheme } from '@mantine/core';
import { type ReactElement, type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react';
import type uPlot from 'uplot';
import type { Mark } from '../../domain/page-data.js';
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

/** The legend gives the figures under the pointer, and otherwise the latest. */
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

  const index = pointed ?? data[0].length - 1;
  const hasLine = (column: number): boolean => Array.from(data[column] ?? []).some((value) => value != null);
  return (
    <figure className="chart">
      <ul className="legend">
        {lines.map(
          ({ name, tone, look }, position) =>
            hasLine(position + 1) && (
              <li key={name}>
                <span className="swatch" data-tone={tone} data-look={look} /> {name}{' '}
                <strong>{shown(data[position + 1]?.[index], format)}</strong>
              </li>
            ),
        )}
      </ul>
      <div className="plot" ref={box} role="img" aria-label={label} />
      {pointed !== null && (
        <div className="card chart-tip" data-side={pointed > data[0].length / 2 ? 'left' : 'right'}>
          {describe(pointed)}
        </div>
      )}
    </figure>
  );
}
