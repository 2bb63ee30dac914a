/** A turn that hangs, as on a database that is away, must not add its time to all that follow. */
const longestTurnMs = 1000;

/** Runs pieces of work one after another, so that however many wait, they take one place in the database's queue. */
export class Turns {
  waiting = 0;
  private last = Promise.resolve();

  async take<T>(work: () => Promise<T>): Promise<T> {
    const before = this.last;
    let endTurn = (): void => {};
    this.last = new Promise((resolve) => {
      endTurn = resolve;
    });
    this.waiting += 1;
    await before;
    this.waiting -= 1;
    const impatience = setTimeout(endTurn, longestTurnMs);
    try {
      return await work();
    } finally {
      clearTimeout(impatience);
      endTurn();
    }
  }
}
