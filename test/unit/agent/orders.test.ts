import { expect, it } from 'vitest';
import { fleetNotice, operatorNotice } from '../../../domain/agent/notification.js';
import { isOrder } from '../../../domain/agent/orders.js';
import { stored } from '../../support/agent-fixtures.js';

it('tells an order from a mere question, and from news', () => {
  const orders = ['Launch two', 'Is C.1 slow? Replace it.', 'Can you rent offer 5?', 'もう一台借りて。'];
  const questions = ['Why did C.123 die?', 'What did we spend? More than $1.50?\n', 'なぜ止まった？'];
  const notices = [...[...orders, ...questions].map(operatorNotice), fleetNotice('Launch two')];
  expect(stored(notices).filter(isOrder)).toMatchObject(orders.map(operatorNotice));
});
