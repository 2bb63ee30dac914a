const answers = {
  target_proofs_hr: '300',
  max_dph: '2',
  image: 'example/worker:1',
  bench_command: 'echo 400',
  run_command: 'exec sleep 600',
  CURIO_DB_HOST: 'db.example.com',
};

/** A fleet file with a value typed into each marked blank, and nothing else changed. */
export const filledIn = (text: string, others: Record<string, string> = {}): string =>
  text.replace(/(\w+): (?:"" )?(?=# FILL IN)/g, (_, name) => `${name}: ${others[name] ?? answers[name]} `);
