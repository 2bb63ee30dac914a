import type { Backtest, Comparison } from '../compare.js';
import type { Moment } from '../play.js';
import { ticksPerHour } from '../scenario.js';
import { html, Markup } from './markup.js';
import { type Line, plot } from './plot.js';
import { headline, marketColumns, scenarioTitle, scoreColumns, verdictColumns } from './wording.js';

const style = new Markup(`
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; --faint: #8884 }
  body { max-width: 1160px; margin: 2rem auto; padding: 0 1rem }
  h2 { margin: 2.5rem 0 0 }
  .scroll { overflow-x: auto }
  table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
  th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid var(--faint) }
  th:first-child { text-align: left; padding-left: 0 }
  .plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 440px), 1fr)); gap: 1rem 2rem }
  figure { margin: 1rem 0 0 }
  figcaption { display: flex; flex-wrap: wrap; gap: 0 .9rem; font-size: 13px }
  figcaption i { display: inline-block; width: 14px; margin-right: 4px; border-top: 3px solid; vertical-align: middle }
  svg text { font-size: 11px; fill: currentColor }
  svg line { stroke: var(--faint) }
  polyline { fill: none; stroke: currentColor; stroke-width: 1.2; stroke-linejoin: round }
  polyline.planner { stroke-width: 1.8 }
  .planner { color: #1f77d0 } .rival { color: #e07b00 } .clairvoyant { color: #2ca06a } .wanted { color: #888 }
`);

function table<Row>(
  heading: string,
  rows: readonly Row[],
  nameOf: (row: Row) => string,
  columns: readonly { title: string; cell(row: Row): string }[],
): Markup {
  return html`<div class="scroll"><table>
    <tr><th>${heading}</th>${columns.map(({ title }) => html`<th>${title}</th>`)}</tr>
    ${rows.map((row) => html`<tr><th>${nameOf(row)}</th>${columns.map(({ cell }) => html`<td>${cell(row)}</td>`)}</tr>`)}
  </table></div>`;
}

function spentSoFar(moments: readonly Moment[]): number[] {
  let usd = 0;
  return moments.map(({ usdPerHour }) => {
    usd += usdPerHour / ticksPerHour;
    return usd;
  });
}

function section({ description, scores, best_rival, moments }: Comparison, title: string): Markup {
  const shown = scores.filter(({ role, policy }) => role !== 'rival' || policy === best_rival).reverse();
  const linesOf = (valuesOf: (course: readonly Moment[]) => number[]): Line[] =>
    shown.map(({ policy, role }) => ({ name: policy, kind: role, values: valuesOf(moments[policy] ?? []) }));
  const [course = []] = Object.values(moments);
  const wanted = { name: 'demand or target', kind: 'wanted', values: course.map((moment) => moment.wanted) };
  const capacities = linesOf((each) => each.map(({ capacity }) => capacity)).filter(
    ({ kind }) => kind !== 'clairvoyant',
  );
  return html`<h2>${title}</h2>
    <p>${description}</p>
    ${table('policy', scores, ({ policy }) => policy, scoreColumns)}
    <div class="plots">
      ${plot('Capacity, tasks/h', [wanted, ...capacities])}
      ${plot('Spend so far, $', linesOf(spentSoFar))}
    </div>`;
}

/** One page that needs no script and no other file. */
export function reportPage(backtest: Backtest): string {
  return html`<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>drover backtest</title>
  <style>${style}</style>
</head>
<body>
  <h1>drover backtest</h1>
  <p><b>${headline(backtest)}</b></p>
  ${table('market', backtest.markets, ({ market }) => market, marketColumns)}
  <h2>Scenarios</h2>
  ${table('scenario', backtest.comparisons, (each) => scenarioTitle(each, backtest), verdictColumns)}
  <p>Service is the share of the target held or, under demand, of tasks done within an hour. Idle, starting and downloads
  are shares of the money spent. Tables are means over the seeds, and plots show seed ${backtest.seeds[0] ?? ''}.</p>
  ${backtest.comparisons.map((each) => section(each, scenarioTitle(each, backtest)))}
</body>
</html>
`.text;
}
