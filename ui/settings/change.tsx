import type { SettingsPatch } from '../../api/client.js';
import { formatDuration, plural } from '../../domain/format.js';
import { queryClient } from '../data/changes.js';
import { client } from '../data/session.js';
import { confirm } from '../parts/confirm.js';

/** Applies a change, after asking if it would shed machines. `onApplied` is not called if the operator declines. */
export async function changeSettings(patch: SettingsPatch, onApplied: () => void): Promise<void> {
  const apply = async (): Promise<void> => {
    queryClient.setQueryData(['settings'], await client.setConfig(patch));
    onApplied();
  };
  const { sheds, changes, may_change } = await client.previewConfig(patch);
  if (sheds.length === 0) return apply();

  const newDelay = changes.find((change) => change.key === 'scale_down_delay')?.to;
  const delay = typeof newDelay === 'number' ? newDelay : (await client.config()).scale_down_delay;
  confirm({
    title: `This would shed ${plural(sheds.length, 'machine')}`,
    consequence: (
      <>
        <p>
          {delay > 0 ? `Unless you change it back within ${formatDuration(delay)}, these go:` : 'These go at once:'}
        </p>
        <ul className="bullets">
          {sheds.map(({ uuid, label, why }) => (
            <li key={uuid}>
              <strong>{label}</strong> {why}
            </li>
          ))}
        </ul>
        {may_change && <p>{may_change}</p>}
      </>
    ),
    verb: 'Change it',
    destructive: true,
    act: () => apply().then(() => 'The change is saved.'),
  });
}
