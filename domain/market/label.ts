/** Whose machine it is, as its label on the market says. */
export interface Owner {
  fleet: string;
  /** Made with the database, so that two copies of one fleet can tell their machines apart. */
  installation: string;
  uuid: string;
}

export const marketLabel = ({ fleet, installation, uuid }: Owner): string => `drover:${fleet}:${installation}:${uuid}`;

/** Null for a machine that no drover rented. */
export function parseMarketLabel(label: string | null): Owner | null {
  const [, fleet, installation, uuid] = /^drover:([^:]+):([^:]+):([^:]+)$/.exec(label ?? '') ?? [];
  return fleet && installation && uuid ? { fleet, installation, uuid } : null;
}

export const isUuid = (text: string): boolean => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
