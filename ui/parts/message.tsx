import type { ReactNode } from 'react';
import { withViewLinks } from '../../domain/views/page-advice.js';

/** One of drover's errors, alerts or remedies. Where it closes with a command, this links to the view that does the same. */
export function Message({ text }: { text: string }): ReactNode {
  return withViewLinks(text).map((piece) =>
    typeof piece === 'string' ? (
      piece
    ) : (
      <a key={piece.path} className="in-text" href={`#${piece.path}`}>
        {piece.name}
      </a>
    ),
  );
}
