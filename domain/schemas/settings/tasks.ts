import { textUpTo } from '../values.js';
import { amount, text } from './kinds.js';

export const taskSettings = {
  unit: text('proof', 'The word that people see for a task. Keys and JSON keep their names.', textUpTo(30)),
  revenue_per_proof: amount(null, 'Dollars earned for a completed task.'),
};
