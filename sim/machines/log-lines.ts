import type { Offer } from '../../domain/market/offer.js';
import type { Fate, StartingState } from '../model/index.js';

export type LogLines = [source: string, lines: string[]][];

const benchProofs = 12;

/** What a prover writes by the time that it leaves `state`. */
export function linesOnLeaving(state: StartingState, offer: Offer, fate: Fate): LogLines {
  const secondsPerProof = 3600 / Math.max(fate.benchRate, 0.1);
  const lines: Record<StartingState, LogLines> = {
    loading: [
      [
        'setup',
        [
          `${offer.num_gpus}x ${offer.gpu_name}, ${Math.round(offer.cpu_ram_gb)} GB of memory, ${offer.cpu_cores} cores`,
          'fetching the parameters for 32GiB sectors',
        ],
      ],
    ],
    registered: [
      ['setup', ['porep 44 GiB ok', 'snap 33 GiB ok', 'window-post 57 GiB ok', 'winning-post 0.2 GiB ok']],
      ['benchdaemon', ['INFO cuzk_daemon: listening on 127.0.0.1:9820', 'INFO cuzk_core: loading SRS porep-32g']],
    ],
    params_done: [
      [
        'benchout',
        [
          '=== Batch Summary ===',
          `total time:    ${(benchProofs * secondsPerProof).toFixed(1)}s`,
          `completed:     ${benchProofs}`,
          'failed:        0',
          `throughput:    ${(fate.benchRate / 60).toFixed(3)} proofs/min (${secondsPerProof.toFixed(1)}s/proof)`,
        ],
      ],
    ],
    bench_done: [
      ['cuzk', ['INFO cuzk_daemon: status on 127.0.0.1:9821', `INFO cuzk_core: ${offer.num_gpus} GPU workers ready`]],
      ['curio', ['INFO harmonytask: accepting PoRep, UpdateProve, PSProve']],
    ],
  };
  return lines[state];
}

export function linesOnProof(count: number, rate: number): LogLines {
  return [
    ['cuzk', [`INFO cuzk_core: job porep-${count} proved in ${(3600 / rate).toFixed(1)}s`]],
    ['curio', [`INFO harmonytask: PoRep done, ${count} so far`]],
  ];
}
