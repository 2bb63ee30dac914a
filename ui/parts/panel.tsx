import { Group } from '@mantine/core';
import { type ReactElement, type ReactNode, useEffect } from 'react';

interface Titled {
  title: string;
  /** Stands beside the title. */
  note?: ReactNode;
  controls?: ReactNode;
  children: ReactNode;
}

/** One view, with its own URL. */
export function View({ title, note, controls, children }: Titled): ReactElement {
  useEffect(() => {
    document.title = `${title} · drover`;
  }, [title]);
  return (
    <>
      <div className="view-head">
        <h1>{title}</h1>
        <div className="muted">{note}</div>
        <Group gap="xs" ml="auto">
          {controls}
        </Group>
      </div>
      {children}
    </>
  );
}

/** `flush` lets a table or a log run to the edges. */
export function Panel({ title, note, controls, flush, children }: Titled & { flush?: boolean }): ReactElement {
  return (
    <section className="card" aria-label={title}>
      <div className="panel-head">
        <h2>{title}</h2>
        <div className="muted">{note}</div>
        <Group gap="xs" ml="auto">
          {controls}
        </Group>
      </div>
      <div className={flush ? 'panel-flush' : 'panel-body'}>{children}</div>
    </section>
  );
}

export function Empty({ children }: { children: ReactNode }): ReactElement {
  return <p className="empty">{children}</p>;
}

/** Names and values. Those whose value is not known are left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactElement {
  const known = Object.entries(facts).filter(([, value]) => value != null && value !== false && value !== '');
  return (
    <dl className="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
