import type { ReactElement } from 'react';
import { describeGpus, isStock, shownHost } from '../../domain/market/offer.js';
import { marketTitleOf } from '../../domain/views/market-words.js';
import type { InstanceView } from '../../domain/views/replies.js';
import { useLive } from '../data/queries.js';
import { client } from '../data/session.js';
import { CopyButton } from '../parts/copy-button.js';
import { formatCount, formatGb, formatPercent } from '../parts/figures.js';
import { Facts, Panel } from '../parts/panel.js';
import { useHealth } from './health.js';

const reading = (value: number | null | undefined, unit: string): string | null =>
  value == null ? null : `${formatCount(value)}${unit}`;

export function HardwarePanel({ instance }: { instance: InstanceView }): ReactElement {
  const { uuid, offer, ssh_command } = instance;
  const machine = useLive(['readings', uuid], ['instances'], () => client.readings(uuid)).data;
  // The machine's own readings of each GPU are newer than the market's.
  const gpu = useHealth(uuid).data?.gpus == null ? machine : null;
  return (
    <Panel title="Hardware">
      {ssh_command && (
        <div className="command">
          <code className="prose">{ssh_command}</code>
          <CopyButton label="Copy the SSH command" text={ssh_command} />
        </div>
      )}
      <Facts
        facts={{
          GPUs: `${describeGpus(offer)}, ${formatGb(offer.gpu_ram_gb)}`,
          'GPU load': reading(gpu?.gpu_load_percent, '%'),
          'GPU temperature': reading(gpu?.gpu_celsius, ' °C'),
          'GPU bandwidth': reading(machine?.gpu_bandwidth_gb_s, ' GB/s'),
          Driver: machine?.driver,
          CUDA: machine?.cuda,
          CPU: [`${formatCount(offer.cpu_cores)} cores`, offer.cpu_name].filter(Boolean).join(', '),
          'CPU load': reading(machine?.cpu_load_percent, '%'),
          Memory: formatGb(offer.cpu_ram_gb),
          'Memory in use': reading(machine?.ram_used_gb, ' GB'),
          Disk: reading(machine?.disk_gb, ' GB'),
          Download: !isStock(offer) ? reading(offer.inet_down_mbps, ' Mbit/s') : null,
          Upload: reading(machine?.inet_up_mbps, ' Mbit/s'),
          Reliability: !isStock(offer) ? formatPercent(offer.reliability, 1) : null,
          Market: marketTitleOf(instance),
          Location: offer.location,
          Address: machine?.address,
          Host: shownHost(offer),
          Image: instance.image,
          [`${marketTitleOf(instance)} says`]: machine?.message,
          'Runner id': instance.runner_id,
          uuid: <code>{uuid}</code>,
        }}
      />
    </Panel>
  );
}
