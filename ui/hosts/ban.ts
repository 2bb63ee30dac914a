import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';

/** With no host given, it asks for one. */
export function askToBan(machineIds: readonly number[]): void {
  const isMany = machineIds.length > 1;
  const hosts = isMany ? `${machineIds.length} hosts` : machineIds.length === 1 ? `host ${machineIds[0]}` : 'a host';
  const idField = {
    name: 'id',
    label: 'Host',
    description: 'Its machine id, or the id of an offer that names no host.',
    required: true,
  };
  confirm({
    title: `Ban ${hosts}?`,
    consequence: `This fleet's machines on ${isMany ? 'them' : 'it'} are drained and destroyed, unless they are held. Nothing is rented there until you lift the ban.`,
    fields: [...(machineIds.length === 0 ? [idField] : []), { name: 'reason', label: 'Reason' }],
    verb: 'Ban',
    destructive: true,
    async act({ id = '', reason }) {
      for (const each of machineIds.length > 0 ? machineIds : [id]) await client.ban(each, reason);
      return `Banned ${id ? `host ${id}` : hosts}.`;
    },
  });
}
