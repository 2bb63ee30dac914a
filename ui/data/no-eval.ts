import { config } from 'zod';

// zod tries `eval` when it builds its first schema, which the page's security policy reports as a violation.
config({ jitless: true });
