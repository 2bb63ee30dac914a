// No switch has a default, so each stops compiling when a reply can hold a value that 0.1.0 did not have.
import type { DroverClient, InstanceView, OfferView, Overview } from 'drover';

type Approval = Awaited<ReturnType<DroverClient['approve']>>['approval'];
type Rollout = Awaited<ReturnType<DroverClient['replace']>>;

export function phaseOf(state: InstanceView['state']): string {
  switch (state) {
    case 'loading':
    case 'registered':
    case 'params_done':
    case 'bench_done':
      return 'starting';
    case 'running':
      return 'working';
    case 'draining':
    case 'killed':
      return 'leaving';
  }
}

export function blameFor(cause: NonNullable<InstanceView['kill_cause']>): string {
  switch (cause) {
    case 'stopped':
    case 'manual':
    case 'budget':
      return 'us';
    case 'timeout':
    case 'bench_failed':
    case 'unhealthy':
      return 'the machine';
    case 'disappeared':
    case 'rent_failed':
      return 'the market';
  }
}

export function pausedBy(kind: Overview['pauses'][number]['kind']): string {
  switch (kind) {
    case 'operator':
    case 'panic':
      return 'a person';
    case 'mass_loss':
    case 'failed_launches':
    case 'refused':
      return 'drover';
  }
}

export function urgencyOf(severity: Overview['alerts'][number]['severity']): string {
  switch (severity) {
    case 'info':
    case 'warning':
      return 'later';
    case 'critical':
      return 'now';
  }
}

export function evidenceFor(basis: OfferView['appraisal']['basis']): string {
  switch (basis) {
    case 'observed':
    case 'benchmark':
    case 'host':
      return 'measured';
    case 'similar':
    case 'prior':
      return 'guessed';
  }
}

export function progressOf(state: Rollout['state']): string {
  switch (state) {
    case 'active':
      return 'under way';
    case 'done':
    case 'halted':
    case 'cancelled':
      return 'over';
  }
}

export function decisionOn(state: Approval['state']): string {
  switch (state) {
    case 'waiting':
      return 'open';
    case 'approved':
    case 'rejected':
    case 'expired':
    case 'refused':
      return 'closed';
  }
}

export function subjectOf(request: Approval['request']): string {
  switch (request.tool) {
    case 'launch_instance':
      return `offer ${request.offer.offer_id.toFixed()}`;
    case 'stop_instance':
      return request.label;
  }
}

export function describeOffer({ id, offer }: OfferView): string {
  const ids: number[] = [id, offer.offer_id, offer.machine_id];
  return `${ids.join('/')}: ${offer.num_gpus}x ${offer.gpu_name} at $${offer.dph.toFixed(2)}`;
}

export function describeInstance(instance: InstanceView): string {
  const vastId: number | null = instance.vast_id;
  const blame = instance.kill_cause === null ? '' : `, because of ${blameFor(instance.kill_cause)}`;
  return `${vastId ?? instance.uuid} is ${phaseOf(instance.state)}${blame}`;
}
