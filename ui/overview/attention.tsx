import { Pause as PauseIcon } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { Link } from 'wouter';
import { type Alert, severities } from '../../domain/alerts/alert.js';
import { freezesFleet } from '../../domain/budget/pauses.js';
import { onMarket } from '../../domain/views/market-words.js';
import type { MarketOverview, Overview } from '../../domain/views/replies.js';
import { WaitingApprovals } from '../agent/approvals.js';
import { Message } from '../parts/message.js';
import { Notice } from '../parts/notice.js';
import { Ago, In } from '../parts/time.js';
import { DismissButton, severityTones, withoutApprovals } from '../records/alerts-view.js';
import { ResumeButton } from '../shell/pause.js';

const alertsShown = 3;

function PauseNotice({ pause }: { pause: Overview['pauses'][number] }): ReactElement {
  const button = !pause.outlasts_resume && <ResumeButton />;
  const title = `${freezesFleet(pause) ? 'The fleet' : 'Launching'} is paused${onMarket(pause)}.`;
  return (
    <Notice tone="orange" icon={PauseIcon} title={title} controls={button}>
      {pause.remedy ? `${pause.reason}. ${pause.remedy}` : pause.reason}{' '}
      <span className="muted">
        · began <Ago at={pause.since} />
        {pause.until && (
          <>
            , ends <In at={pause.until} />
          </>
        )}
      </span>
    </Notice>
  );
}

function OpenAlerts({ alerts }: { alerts: Alert[] }): ReactElement {
  const rank = (alert: Alert): number => severities.indexOf(alert.severity);
  const gravest = alerts.toSorted((a, b) => rank(b) - rank(a) || b.id - a.id).slice(0, alertsShown);
  return (
    <>
      {gravest.map((alert) => (
        <Notice key={alert.id} tone={severityTones[alert.severity]} controls={<DismissButton alert={alert} />}>
          <strong className="capitalized">{alert.severity}.</strong> {alert.message}{' '}
          <span className="muted">
            · <Ago at={alert.at} />
          </span>
        </Notice>
      ))}
      {alerts.length > alertsShown && <Link href="/alerts">All {alerts.length} open alerts</Link>}
    </>
  );
}

function Suspects({ suspects = [] }: Pick<Overview, 'suspects'>): ReactNode {
  if (suspects.length === 0) return null;
  const title = suspects.length === 1 ? '1 machine is suspect.' : `${suspects.length} machines are suspect.`;
  const more = suspects.length > alertsShown && <Link href="/instances">All instances</Link>;
  return (
    <Notice tone="orange" title={title} controls={more}>
      {suspects.slice(0, alertsShown).map(({ label, why }) => (
        <span key={label} className={suspects.length > 1 ? 'clamped' : undefined}>
          <Link href={`/instances/${encodeURIComponent(label)}`}>{label}</Link> {why}
        </span>
      ))}
    </Notice>
  );
}

export function StaleMarkets({ markets }: { markets: MarketOverview[] }): ReactNode {
  return markets
    .filter(({ stale }) => stale)
    .map(({ name, title, listed_at }) => (
      <Notice key={name} tone="orange" title={`${title} data is stale.`}>
        The last whole listing of machines was {listed_at ? <Ago at={listed_at} /> : 'never made'}.
      </Notice>
    ));
}

export function OfferProblems({ markets }: { markets: MarketOverview[] }): ReactNode {
  return markets
    .filter(({ offers_problem }) => offers_problem !== null)
    .map(({ name, title, offers_problem }) => (
      <Notice key={name} tone="orange" title={`No fresh offers from ${title}.`}>
        {offers_problem}
      </Notice>
    ));
}

/** All that waits for the operator. It takes no room when there is nothing. */
export function Attention({ overview }: { overview: Overview }): ReactElement {
  const { pauses, alerts, missing, markets = [] } = overview;
  return (
    <div className="attention">
      {pauses.map((pause) => (
        <PauseNotice key={pause.kind + pause.since + pause.market} pause={pause} />
      ))}
      <OpenAlerts alerts={withoutApprovals(alerts)} />
      <WaitingApprovals />
      <Suspects suspects={overview.suspects} />
      {missing.length > 0 && (
        <Notice tone="blue" title="drover can rent nothing yet." controls={<Link href="/settings">Settings</Link>}>
          <ul className="bullets">
            {missing.map((what) => (
              <li key={what}>
                <Message text={what} />
              </li>
            ))}
          </ul>
        </Notice>
      )}
      <StaleMarkets markets={markets} />
      <OfferProblems markets={markets} />
    </div>
  );
}
