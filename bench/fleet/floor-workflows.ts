import {
  condition,
  defineSignal,
  defineUpdate,
  getExternalWorkflowHandle,
  proxyActivities,
  setHandler,
} from '@temporalio/workflow';

// The least that Temporal needs for one transition: update → one activity → signal → one activity.

const { record, react } = proxyActivities<{ record(): Promise<void>; react(): Promise<void> }>({
  startToCloseTimeout: '1m',
});
const news = defineSignal('news');

export async function bareInstance(agentId: string): Promise<void> {
  setHandler(defineUpdate('report'), async () => {
    await record();
    await getExternalWorkflowHandle(agentId).signal(news);
  });
  await condition(() => false);
}

export async function bareAgent(): Promise<void> {
  setHandler(news, () => react());
  await condition(() => false);
}
