import { ChevronRight } from 'lucide-react';
import { type ReactElement, type ReactNode, useState } from 'react';

/** A `<details>` whose content is drawn only while it is open. */
export function Fold({ summary, children }: { summary: ReactNode; children: () => ReactNode }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight size={14} />
        {summary}
      </summary>
      {isOpen && <div className="fold-body">{children()}</div>}
    </details>
  );
}
