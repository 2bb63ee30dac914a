import { type ReactElement, useEffect, useState } from 'react';
import type { Result } from '../data/outcome.js';
import { Message } from './message.js';
import { Tag, type Tone } from './tag.js';

const tags: Record<Result['kind'], { tone: Tone; name: string }> = {
  done: { tone: 'green', name: 'done' },
  unchanged: { tone: 'gray', name: 'no change' },
  unconfirmed: { tone: 'orange', name: 'not confirmed' },
  failed: { tone: 'red', name: 'not done' },
};

function ResultRow({ first }: { first: Result }): ReactElement {
  const [{ kind, text }, setResult] = useState(first);
  useEffect(() => void first.later?.then(setResult), [first]);
  return (
    <li>
      <Tag tone={tags[kind].tone}>{tags[kind].name}</Tag> <strong>{first.subject}</strong>
      <div className="prose">
        <Message text={text} />
      </div>
    </li>
  );
}

export function ResultList({ results }: { results: Result[] }): ReactElement {
  return (
    <ul className="consequence" aria-label="Results" aria-live="polite">
      {results.map((result) => (
        <ResultRow key={result.subject ?? result.text} first={result} />
      ))}
    </ul>
  );
}
