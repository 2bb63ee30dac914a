import { ActionIcon, Kbd, Modal } from '@mantine/core';
import { Keyboard } from 'lucide-react';
import type { ReactElement } from 'react';
import { Store, useStore } from '../data/store.js';
import { views } from './views.js';

const isOpen = new Store(false);

export const showShortcuts = (): void => isOpen.set(true);

const meanings = [
  ...views.map(({ key, name }) => [key.toUpperCase(), name]),
  ['/', 'Search or write'],
  ['R', 'Fetch all again'],
  ['Esc', 'Leave a field or close'],
  ['?', 'This list'],
];

export function ShortcutList(): ReactElement {
  return (
    <>
      <ActionIcon visibleFrom="sm" aria-label="Keyboard shortcuts" title="Keyboard shortcuts" onClick={showShortcuts}>
        <Keyboard size={16} />
      </ActionIcon>
      <Modal opened={useStore(isOpen)} onClose={() => isOpen.set(false)} title="Keyboard shortcuts" centered>
        <ul className="shortcuts">
          {meanings.map(([key, meaning]) => (
            <li key={key}>
              <Kbd>{key}</Kbd> {meaning}
            </li>
          ))}
        </ul>
      </Modal>
    </>
  );
}
