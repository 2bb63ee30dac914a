import { Connection } from '@temporalio/client';
import { searchAttributeNames } from '../../workflows/messages.js';
import { callTemporal, type TemporalLink } from './link.js';

const keywordType = 2;
const names = Object.values(searchAttributeNames);

/** Registers drover's search attributes where it may. False when workflows must do without them. */
export async function ensureSearchAttributes(link: TemporalLink): Promise<boolean> {
  const { connection, options } = link.client;
  if (!(connection instanceof Connection)) return false;
  const { namespace } = options;
  const missing = async (): Promise<string[]> => {
    const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
    return names.filter((name) => customAttributes[name] !== keywordType);
  };
  try {
    const searchAttributes = Object.fromEntries((await callTemporal(link, missing)).map((name) => [name, keywordType]));
    if (Object.keys(searchAttributes).length === 0) return true;
    await callTemporal(link, () => connection.operatorService.addSearchAttributes({ namespace, searchAttributes }));
    return true;
  } catch {
    return usableInQueries(link);
  }
}

/** Temporal Cloud hides the operator service, but an administrator may have added them there. */
function usableInQueries(link: TemporalLink): Promise<boolean> {
  const query = names.map((name) => `${name} = 'none'`).join(' AND ');
  return callTemporal(link, () => link.client.workflow.count(query)).then(
    () => true,
    () => false,
  );
}
