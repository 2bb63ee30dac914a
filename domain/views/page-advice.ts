/** drover's messages end with the command that helps. On the dashboard, that becomes a link to the view that does the same. */

export interface ViewLink {
  name: string;
  path: string;
}

interface Counterpart {
  /** What follows `drover `. A group captures an instance. */
  command: RegExp;
  view: ViewLink | 'instance';
  /** What to do there, for a sentence that says only "run". */
  deed?: string;
}

const overview = { name: 'the overview', path: '/' };
const settings = { name: 'Settings', path: '/settings' };
const history = { name: 'History', path: '/history' };
const instances = { name: 'Instances', path: '/instances' };

const counterparts: Counterpart[] = [
  { command: /^config set \w+=\S+(?: \w+=\S+)*$/, view: settings, deed: 'change that' },
  { command: /^config undo$/, view: history, deed: 'undo the change' },
  { command: /^config history$/, view: history },
  { command: /^config get(?: \w+)?$/, view: settings },
  { command: /^resume$/, view: overview, deed: 'resume' },
  { command: /^pause$/, view: overview, deed: 'pause' },
  { command: /^status(?:, and drover instances)?$/, view: overview },
  { command: /^instances$/, view: instances },
  { command: /^replace --[a-z]+$/, view: instances, deed: 'replace them' },
  { command: /^(?:instances|logs|health|kill|release|hold|replace) (\w[\w.-]*)(?: --for \w+)?$/, view: 'instance' },
  { command: /^offers$/, view: { name: 'Offers', path: '/offers' } },
  { command: /^(?:hosts|(?:un)?ban \S+)$/, view: { name: 'Hosts', path: '/hosts' } },
  { command: /^logs$/, view: { name: 'the log', path: '/log' } },
  { command: /^alerts$/, view: { name: 'Alerts', path: '/alerts' } },
  { command: /^spend(?: --\w+ \S+)*$/, view: { name: 'Spend', path: '/spend' } },
  {
    command: /^(?:agent(?: runs| notes| say "…"| forget ID)?|(?:approve|reject)(?: \d+)?)$/,
    view: { name: 'Agent', path: '/agent' },
  },
];

const opening = ': drover ';
/** The words between two commands of one piece of advice. */
const joint = /(?:, (?:and|or)[a-z ]{0,20}|\.\nNo image is set\. Name one|\. To [a-z ,]{1,30})$/;

function linkFor(command: string): { link: ViewLink; deed: string | undefined } | null {
  const found = counterparts.find((each) => each.command.test(command));
  if (found === undefined) return null;
  const label = found.command.exec(command)?.[1];
  const link = found.view === 'instance' ? { name: `the view of ${label}`, path: `/instances/${label}` } : found.view;
  return { link, deed: found.deed };
}

/**
 * A message in pieces, with links in place of the commands that close it. A command anywhere else may be in the words of
 * a host, a person or the LLM, and stays. So does one that the page cannot stand in for.
 */
export function withViewLinks(message: string): (string | ViewLink)[] {
  const at = message.lastIndexOf(opening);
  const [, command, closing = ''] = /^(.*?)([.)]?)$/.exec(message.slice(at + opening.length)) ?? [];
  const found = at < 0 || command === undefined ? null : linkFor(command);
  if (found === null) return [message];

  const { link, deed } = found;
  const lead = message.slice(0, at);
  const [verb = ''] = / (?:with|from|run)$/.exec(lead) ?? [];
  const before = lead.slice(0, lead.length - verb.length);
  const [between = ''] = joint.exec(before) ?? [];
  const earlier = between === '' ? [before] : withViewLinks(before.slice(0, -between.length));
  const isWhere = verb === ' with' || verb === ' from';
  const bridge = isWhere ? ' in ' : deed === undefined ? ' ' : `${verb === '' ? ':' : ''} ${deed} in `;
  const values = command?.startsWith('config set ') ? ` (${command.slice('config set '.length)})` : '';
  // An earlier command was given a full stop, but its sentence goes on.
  const goingOn = earlier.length > 1 ? [...earlier.slice(0, -1), String(earlier.at(-1)).slice(0, -1)] : earlier;
  return [...goingOn, between + bridge, link, values + (closing || '.')];
}
