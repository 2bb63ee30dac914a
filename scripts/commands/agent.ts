import type { Command } from 'commander';
import { describeDryRun, describeNotes, describeRun, describeRuns, describeStatus } from '../agent/describe.js';
import type { EvalOptions } from '../agent/evaluate.js';
import { connect } from '../client/connect.js';
import { clientCommand, type JsonOption, print } from '../client/output.js';

async function say(words: string[], options: JsonOption & { wait?: string }): Promise<void> {
  const isLlmDown = options.wait === undefined && (await connect().agent()).llm?.failing_since != null;
  const receipt = await connect().say(words.join(' '), options.wait ?? (isLlmDown ? 0 : '4m'));
  const why = isLlmDown ? ' The LLM is failing, and reads it when it is back.' : '';
  print(options, receipt, ({ run }) =>
    run === null ? `Your message is stored.${why} The answer will be in: drover agent runs` : describeRun(run),
  );
}

async function run(options: JsonOption & { dryRun?: boolean }): Promise<void> {
  const ended = await (options.dryRun ? connect().dryRun() : connect().runAgent());
  print(options, ended, (each) => (each.run === null ? describeDryRun(each) : describeRun(each)));
  if (ended.error !== null && ended.path !== 'planner') process.exitCode = 1;
}

function registerNotes(agent: Command): void {
  clientCommand(agent, 'notes', 'list the notes that are in every prompt').action(async (options: JsonOption) => {
    print(options, await connect().notes(), describeNotes);
  });
  clientCommand(agent, 'note', 'put a note in every prompt')
    .argument('<text...>')
    .option('--for <duration>', 'let it expire, such as 2d')
    .action(async (words: string[], options: JsonOption & { for?: string }) => {
      const note = await connect().addNote(words.join(' '), options.for);
      print(options, note, ({ id }) => `Noted. Remove it with: drover agent forget ${id}`);
    });
  clientCommand(agent, 'forget', 'remove a note')
    .argument('<id>')
    .action(async (id: string, options: JsonOption) => {
      print(options, await connect().removeNote(id), () => 'Removed.');
    });
}

export function register(program: Command): void {
  const agent = program.command('agent').description('check on the agent, talk to it, or make it run');
  agent
    .command('status', { isDefault: true })
    .description('when it last ran and why, what is pending, and when it runs next')
    .option('--json', "print the API's reply as JSON")
    .action(async (options: JsonOption) => print(options, await connect().agent(), describeStatus));
  clientCommand(agent, 'say', 'tell or ask it something, and print its answer')
    .argument('<text...>')
    .option('--wait <duration>', 'how long to wait for the answer, 4m at most')
    .action(say);
  clientCommand(agent, 'run', 'make it run now')
    .option('--dry-run', 'show the prompt, the reply and what would happen, and change nothing')
    .action(run);
  clientCommand(agent, 'runs', 'list its last runs')
    .option('-n, --limit <count>', 'how many', '20')
    .action(async (options: JsonOption & { limit: string }) => {
      print(options, await connect().agentRuns({ limit: Number(options.limit) }), describeRuns);
    });
  registerNotes(agent);
  agent
    .command('eval')
    .description('score the configured LLM on made-up situations, without touching a fleet')
    .argument('[situation...]', 'play only these')
    .option('--extra-body <json>', 'extra request fields, as the setting llm_extra_body')
    .option('--timeout <duration>', 'the longest wait for one reply, as the setting llm_timeout')
    .option('--json', 'print the results as JSON')
    .action(async (names: string[], options: EvalOptions) => {
      await (await import('../agent/evaluate.js')).evaluate(names, options);
    });
}
