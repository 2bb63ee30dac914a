import type { UseQueryResult } from '@tanstack/react-query';
import { ChevronRight } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import type { ToolCategory, ToolView } from '../../domain/agent/views.js';
import { hourMs } from '../../domain/time.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { Loaded } from '../parts/loaded.js';
import { Tag, type Tone } from '../parts/tag.js';

const categoryTones: Record<ToolCategory, Tone> = {
  'read-only': 'green',
  'costs money': 'yellow',
  destructive: 'red',
  health: 'blue',
  escalation: 'orange',
  memory: 'purple',
};

const useTools = (): UseQueryResult<ToolView[]> => useLive(['tools'], [], client.agentTools, { everyMs: hourMs });

/** A tool's name in its category's colour. The model may also call one that does not exist. */
export function ToolTag({ name }: { name: string }): ReactElement {
  const category = useTools().data?.find((tool) => tool.name === name)?.category;
  return (
    <Tag tone={category ? categoryTones[category] : 'gray'} title={category}>
      <code>{name}</code>
    </Tag>
  );
}

interface Schema {
  type?: string;
  description?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
  required?: string[];
}

function Parameters({ schema: { properties = {}, required = [] } }: { schema: Schema }): ReactNode {
  return Object.entries(properties).map(([name, { type, description, enum: choices, properties: parts }]) => (
    <p key={name} className="muted">
      <code>{name}</code> {choices?.join(' | ') ?? type}
      {parts && ` of ${Object.keys(parts).join(', ')}`}
      {!required.includes(name) && ', optional'}
      {description && `: ${description}`}
    </p>
  ));
}

export function ToolsPanel(): ReactElement {
  const tools = useTools();
  return (
    <details className="card fold tools">
      <summary>
        <ChevronRight size={14} />
        <strong>Tools</strong>
        <span className="muted">{tools.data && `${tools.data.length} that the agent can call`}</span>
      </summary>
      <Loaded query={tools}>
        {(all) => (
          <ul>
            {all.map(({ name, description, category, parameters }) => (
              <li key={name} data-tone={categoryTones[category]}>
                <code className="toned">{name}</code>
                <Tag tone={categoryTones[category]}>{category}</Tag>
                <p>{description}</p>
                <Parameters schema={parameters} />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </details>
  );
}
