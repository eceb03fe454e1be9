/** Limits the number of concurrent holders, and admits waiters in order. */
export class Semaphore {
  readonly #waiters: (() => void)[] = [];
  #freeCount: number;

  constructor(capacity: number) {
    this.#freeCount = capacity;
  }

  /** Resolves to a permit, whose disposal releases it. */
  async acquire(): Promise<Disposable> {
    if (this.#freeCount > 0) this.#freeCount--;
    else await new Promise<void>((resolve) => this.#waiters.push(resolve));
    return { [Symbol.dispose]: () => this.#release() };
  }

  #release(): void {
    const admitWaiter = this.#waiters.shift();
    if (admitWaiter) admitWaiter();
    else this.#freeCount++;
  }
}
