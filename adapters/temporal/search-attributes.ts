import { Connection } from '@temporalio/client';
import { fleetAttribute, searchAttributeNames } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink } from './link.js';

const keywordType = 2;
const instanceNames = Object.values(searchAttributeNames);
const names = [...instanceNames, fleetAttribute];

/** Which of drover's search attributes the namespace knows. An administrator may have added only an instance's. */
export type Searchable = Record<'instance' | 'fleet', boolean>;

/** Registers drover's search attributes where it may. */
export async function ensureSearchAttributes(link: TemporalLink): Promise<Searchable> {
  const { connection, options } = link.client;
  if (!(connection instanceof Connection)) return { instance: false, fleet: false };
  const { namespace } = options;
  const missing = async (): Promise<string[]> => {
    const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
    return names.filter((name) => customAttributes[name] !== keywordType);
  };
  try {
    const searchAttributes = Object.fromEntries((await callTemporal(link, missing)).map((name) => [name, keywordType]));
    if (Object.keys(searchAttributes).length > 0) {
      await callTemporal(link, () => connection.operatorService.addSearchAttributes({ namespace, searchAttributes }));
    }
    return { instance: true, fleet: true };
  } catch {
    const [instance, fleet] = await Promise.all([
      usableInQueries(link, instanceNames),
      usableInQueries(link, [fleetAttribute]),
    ]);
    return { instance, fleet };
  }
}

/** Temporal Cloud hides the operator service, but an administrator may have added them there. */
function usableInQueries(link: TemporalLink, names: readonly string[]): Promise<boolean> {
  const query = names.map((name) => `${name} = 'none'`).join(' AND ');
  return callTemporal(link, () => link.client.workflow.count(query)).then(
    () => true,
    () => false,
  );
}
