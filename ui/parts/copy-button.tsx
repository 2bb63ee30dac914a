import { ActionIcon } from '@mantine/core';
import { Copy } from 'lucide-react';
import type { ReactElement } from 'react';
import { announce } from '../data/action.js';

/** Browsers keep the clipboard from a page on plain HTTP, so there the text is offered for copying by hand. */
export async function copyText(text: string): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    announce(`Copied: ${text}`);
  } catch {
    prompt('Copy this:', text);
  }
}

export function CopyButton({ label, text }: { label: string; text: string }): ReactElement {
  return (
    <ActionIcon aria-label={label} title={label} onClick={() => copyText(text)}>
      <Copy size={14} />
    </ActionIcon>
  );
}
