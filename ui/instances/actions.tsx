import { ActionIcon, Button, Menu } from '@mantine/core';
import { Ellipsis } from 'lucide-react';
import type { ReactNode } from 'react';
import { hostKeyOf } from '../../domain/views/market-words.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { isReadOnly } from '../data/changes.js';
import { useSettings } from '../data/queries.js';
import { askToBan } from '../hosts/ban.js';
import { confirm } from '../parts/confirm.js';
import { copyText } from '../parts/copy-button.js';
import { questionFor } from './order.js';
import { orders } from './orders.js';

interface Action {
  name: string;
  ask: () => void;
  destructive?: boolean | undefined;
}

/** What cannot be undone stands last. */
function useActions(instance: InstanceView): Action[] {
  const settings = useSettings().data;
  if (isReadOnly()) return [];
  const offered = orders
    .filter(
      ({ isInUse, appliesTo }) => (isInUse === undefined || (settings && isInUse(settings))) && appliesTo(instance),
    )
    .map((order): Action => ({ ...order, ask: () => confirm(questionFor(order, instance)) }));
  const ban: Action = { name: 'Ban host', ask: () => askToBan([hostKeyOf(instance.offer)]) };
  return [...offered.filter((each) => !each.destructive), ban, ...offered.filter((each) => each.destructive)];
}

export function ActionButtons({ instance }: { instance: InstanceView }): ReactNode {
  return useActions(instance).map(({ name, ask, destructive }) => (
    <Button key={name} c={destructive ? 'var(--red)' : undefined} onClick={ask}>
      {name}
    </Button>
  ));
}

export function ActionMenu({ instance }: { instance: InstanceView }): ReactNode {
  const { label, ssh_command } = instance;
  const actions = useActions(instance);
  if (isReadOnly() && !ssh_command) return null;
  return (
    <Menu position="bottom-end" shadow="md" width={180} withInitialFocusPlaceholder={false}>
      <Menu.Target>
        <ActionIcon aria-label={`Actions on ${label}`}>
          <Ellipsis size={16} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown>
        {ssh_command && <Menu.Item onClick={() => copyText(ssh_command)}>Copy SSH command</Menu.Item>}
        {actions.map(({ name, ask, destructive }) => (
          <Menu.Item key={name} c={destructive ? 'var(--red)' : undefined} onClick={ask}>
            {name}…
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
