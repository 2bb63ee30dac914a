import { createInterface } from 'node:readline';
import { InvalidArgumentError } from 'commander';
import { DroverError } from '../../domain/errors.js';

/** `example` names its file in `deploy/`. */
const workloads = [
  { name: 'generic', example: 'generic', about: 'any GPU worker that takes tasks from a queue' },
  { name: 'cuzk', example: 'curio', about: 'Filecoin proofs, with Curio and cuzk' },
] as const;

export type Workload = (typeof workloads)[number];

const choices = workloads.map(({ name }) => name).join(' or ');

function workloadNamed(text: string): Workload | undefined {
  const typed = text.trim().toLowerCase();
  return workloads.find(({ name, example }, index) => [name, example, String(index + 1)].includes(typed));
}

/** Parses the flag for commander. */
export function readWorkload(text: string): Workload {
  const workload = workloadNamed(text);
  if (workload === undefined) throw new InvalidArgumentError(`It must be ${choices}.`);
  return workload;
}

export async function askWorkload(): Promise<Workload> {
  const list = workloads.map(({ name, about }, index) => `  ${index + 1}. ${name}: ${about}`);
  console.error(['Which kind of workload is it?', ...list].join('\n'));
  const answers = createInterface({ input: process.stdin, output: process.stderr, prompt: `${choices} [generic]: ` });
  answers.prompt();
  for await (const answer of answers) {
    const workload = workloadNamed(answer.trim() || 'generic');
    if (workload === undefined) {
      answers.prompt();
      continue;
    }
    answers.close();
    return workload;
  }
  throw new DroverError('refused', 'Nothing was written.');
}
