/**
 * Each market's answer. Once one has given an answer that is enough to go on with, the others have `patienceMs` more,
 * and null stands for one that takes longer. Its call carries on.
 */
export async function answersInTime<T>(
  asked: readonly Promise<T>[],
  isEnough: (answer: T) => boolean,
  patienceMs: number,
): Promise<(T | null)[]> {
  const answers: (T | null)[] = asked.map(() => null);
  let timer: NodeJS.Timeout | undefined;
  await new Promise((goOn, fail) => {
    const noted = asked.map(async (each, at) => {
      const answer = await each;
      answers[at] = answer;
      if (isEnough(answer)) timer ??= setTimeout(goOn, patienceMs).unref();
    });
    Promise.all(noted).then(goOn, fail);
  }).finally(() => clearTimeout(timer));
  return [...answers];
}
