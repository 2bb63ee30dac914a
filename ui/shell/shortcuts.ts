import { useWindowEvent } from '@mantine/hooks';
import { useRef } from 'react';
import { useLocation } from 'wouter';
import { refreshAll } from '../data/changes.js';
import { showShortcuts } from './shortcut-list.js';
import { focusView, views } from './views.js';

const fields = 'textarea, select, input:not([type=checkbox], [type=radio])';
const inFields = new Map([['escape', focusView]]);

/** Single keys. They rest while a menu or a dialog is open, and in a field until Escape leaves it. */
export function useShortcuts(): void {
  const [location, navigate] = useLocation();
  const shortcuts = new Map<string, () => unknown>([
    ...views.map(({ key, path }): [string, () => void] => [key, () => navigate(path)]),
    ['/', () => document.querySelector<HTMLElement>('main :is(input[type=search], [aria-keyshortcuts="/"])')?.focus()],
    ['r', refreshAll],
    ['escape', () => location.startsWith('/instances/') && navigate('/instances')],
    ['?', showShortcuts],
  ]);

  // Looked at early, because Escape has closed a dialog by the time that it bubbles up.
  const isCovered = useRef(false);
  function look(): void {
    isCovered.current = document.querySelector('[role=dialog], [role=menu]') !== null;
  }
  useWindowEvent('keydown', look, { capture: true });

  useWindowEvent('keydown', (event) => {
    const { target, ctrlKey, metaKey, altKey, isComposing } = event;
    if (ctrlKey || metaKey || altKey || isComposing || !(target instanceof Element)) return;
    // A target that is gone has closed itself with this key.
    if (!target.isConnected || isCovered.current) return;
    const act = (target.matches(fields) ? inFields : shortcuts).get(event.key.toLowerCase());
    if (act === undefined) return;
    event.preventDefault();
    act();
  });
}
