import { formatDuration } from '../../domain/format.js';
import { describeSettings, type SettingDescription } from '../../domain/schemas/settings/index.js';

const introduction = `# Settings

<!-- Written from domain/schemas/settings by "npm run docs:settings". -->

Settings are stored in the database and take effect at once, also for timers that are already running. A change is
applied whole or not at all. The same flat keys work everywhere:

\`\`\`sh
drover config set target_proofs_hr=300 max_dph=5
drover config apply fleet.yaml
curl -X PATCH -H 'content-type: application/json' -d '{"max_dph":5}' http://127.0.0.1:1236/api/config
temporal workflow signal -w fleet-agent --name setConfig --input '{"max_dph":5}'
\`\`\`

- \`null\` restores a default, and a number may come as a string.
- A duration is \`90m\`, \`1h30m\`, \`45s\`, \`500ms\` or a number of seconds. The API returns seconds.
- Money is in US dollars, and rates are in proofs an hour.

[Commands](commands.md#settings) describes the fleet file. Addresses and secrets are in the [environment](environment.md).
`;

const cell = (text: string): string => text.replace(/[|<]/g, '\\$&');

function defaultOf({ kind, default: value }: SettingDescription): string {
  if (value === null) return 'unset';
  if (kind === 'duration') return `\`${formatDuration(Number(value))}\``;
  return `\`${typeof value === 'object' ? JSON.stringify(value) : String(value)}\``;
}

function rowOf(setting: SettingDescription): string {
  const type = setting.choices?.map((choice) => `\`${choice}\``).join(', ') ?? setting.kind;
  return `| \`${setting.key}\` | ${type} | ${defaultOf(setting)} | ${cell(setting.help)} |`;
}

/** The whole of docs/settings.md. */
export function settingsPage(): string {
  const settings = describeSettings();
  const sections = [...new Set(settings.map(({ group }) => group))].map((group) => {
    const rows = settings.filter((setting) => setting.group === group).map(rowOf);
    return [`## ${group}\n`, '| setting | takes | default | meaning |', '| --- | --- | --- | --- |', ...rows].join(
      '\n',
    );
  });
  return `${introduction}\n${sections.join('\n\n')}\n`;
}
