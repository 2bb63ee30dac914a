import { useHotkeys } from '@mantine/hooks';
import { useLocation } from 'wouter';
import { refreshAll } from '../data/changes.js';
import { views } from './views.js';

/** Single keys, which rest while a field, a menu or a dialog has the focus. */
export function useShortcuts(): void {
  const [location, navigate] = useLocation();
  const shortcuts: [string, () => unknown][] = [
    ...views.map(({ key, path }): [string, () => void] => [key, () => navigate(path)]),
    ['r', refreshAll],
    ['escape', () => location.startsWith('/instances/') && navigate('/instances')],
  ];
  useHotkeys(
    shortcuts.map(([key, act]) => [
      key,
      ({ target }) => (target instanceof Element && target.closest('[role=dialog], [role=menu]')) || act(),
      { preventDefault: false },
    ]),
  );
}
