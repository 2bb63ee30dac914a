import type { ReactElement } from 'react';
import { passMark } from '../../domain/budget/guard.js';
import { formatRate, formatUsd, plural } from '../../domain/format.js';
import { describeGpus, formatPrice, isStock } from '../../domain/market/offer.js';
import { spellDuration } from '../../domain/quantities.js';
import { holdTime } from '../../domain/schemas/requests.js';
import type { Settings } from '../../domain/schemas/settings/index.js';
import { unitWords } from '../../domain/unit.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { OfferView } from '../../domain/views/replies.js';
import { type Result, resultsFor } from '../data/outcome.js';
import { confirm } from '../parts/confirm.js';
import { EndsAt } from '../parts/duration-field.js';
import { type Choices, choicesIn, deployFields, withDisk } from './deploy-fields.js';
import { Orders } from './order.js';

/** The one price that the dialog shows and that the order is held to. */
const dphOf = ({ offer }: OfferView, { bidDph, diskGb }: Choices, settings: Settings): number =>
  bidDph ?? withDisk(offer, diskGb, settings).dph;

const nameOf = ({ id, offer }: OfferView): string =>
  `${describeGpus(offer)} on ${marketTitleOf(offer)}, ${isStock(offer) ? (offer.location ?? id) : `offer ${id}`}`;

function Terms({ row, choices, settings }: { row: OfferView; choices: Choices; settings: Settings }): ReactElement {
  const { offer, appraisal } = row;
  const dph = dphOf(row, choices, settings);
  const downloadUsd = offer.usd_per_gb_down * settings.params_gb;
  const mark = Math.max(passMark(dph, settings), dph / (choices.usdPerProof ?? Number.POSITIVE_INFINITY));
  return (
    <li>
      <strong>{nameOf(row)}</strong>
      {!isStock(offer) && `, host ${offer.machine_id}`}: {formatPrice(dph, choices.bidDph !== undefined)} with{' '}
      {choices.diskGb} GB of disk
      {downloadUsd > 0 && `, and about ${formatUsd(downloadUsd)} once to download ${settings.params_gb} GB`}. Expect{' '}
      {formatRate(appraisal.expected_rate)} {unitWords(settings.unit).perHour}
      {mark > 0 && `; its pass mark is ${formatRate(mark)}`}.{' '}
      {mark > appraisal.expected_rate ? (
        <span className="toned" data-tone="orange">
          It will probably fail its benchmark.
        </span>
      ) : (
        appraisal.unfit && `Unfit: ${appraisal.unfit}.`
      )}
    </li>
  );
}

/** Every offer is tried, in order. `onOrdered` hears of each that drover has accepted. */
export function askToDeploy(rows: readonly OfferView[], settings: Settings, onOrdered: (id: number) => void): void {
  const orders = new Orders();
  async function order(row: OfferView, choices: Choices): Promise<Result> {
    const result = await orders.place(row, {
      shown: { dph: dphOf(row, choices, settings), usd_per_gb_down: row.offer.usd_per_gb_down },
      disk: choices.diskGb,
      bid_dph: choices.bidDph,
      max_usd_per_proof: choices.usdPerProof,
      hold: choices.holdSeconds,
    });
    onOrdered(row.id);
    return result;
  }

  confirm({
    title(answers) {
      const choices = choicesIn(answers, settings);
      const dph = rows.reduce((sum, row) => sum + dphOf(row, choices, settings), 0);
      return `Rent ${plural(rows.length, 'machine')} for ${formatPrice(dph, choices.bidDph !== undefined)}?`;
    },
    consequence(answers) {
      const choices = choicesIn(answers, settings);
      const { holdSeconds } = choices;
      return (
        <>
          <ul className="bullets">
            {rows.map((row) => (
              <Terms key={row.id} row={row} choices={choices} settings={settings} />
            ))}
          </ul>
          <p>
            Billing starts at once, within the limits. An offer whose price, or its download's, has risen by over 2% is
            refused.{' '}
            {holdSeconds === undefined
              ? 'The agent may stop what exceeds the goal.'
              : `For ${spellDuration(holdSeconds)} it is held, and does not count as capacity.`}
          </p>
          <EndsAt typed={answers.hold} schema={holdTime} />
        </>
      );
    },
    fields: deployFields(
      rows.map(({ offer }) => offer),
      settings,
    ),
    verb: 'Deploy',
    async act(answers) {
      const choices = choicesIn(answers, settings);
      const [only, another] = rows;
      // A single refusal is thrown, so that the dialog stays for another try.
      if (only && !another) return { subject: nameOf(only), ...(await order(only, choices)) };
      return resultsFor(rows, nameOf, (row) => order(row, choices));
    },
  });
}
