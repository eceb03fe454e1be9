/** A temporary directory and database for one test, with the clients and processes that use them. */
import { type LaunchOptions, TestClient } from "./client.ts";
import { COMMAND, COMMAND_ARGS, createCleanEnvironment, IS_BUILT } from "./command.ts";
import { createTestDatabase } from "./database.ts";

export interface Output {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  env?: Record<string, string>;
  cwd?: string;
  stdin?: string;
  /** Another `--db`, or false for none. */
  db?: string | false;
}

export class TestEnvironment implements AsyncDisposable {
  readonly cleanup = new AsyncDisposableStack();

  /** `directory` is the working directory, and so the default for `--files`. */
  private constructor(readonly directory: string, public db: string) {}

  static async create(): Promise<TestEnvironment> {
    const environment = new TestEnvironment(
      Deno.realPathSync(Deno.makeTempDirSync({ prefix: "kardex-test-" })),
      "",
    );
    // Errors are ignored: the home directory may not exist, and on Windows a killed process may still have one open.
    for (const directory of [environment.directory, `${environment.directory}-home`]) {
      environment.cleanup.defer(() => Deno.remove(directory, { recursive: true }).catch(() => {}));
    }
    environment.db = environment.cleanup.use(await createTestDatabase(environment.directory)).location;
    return environment;
  }

  async connectClient(
    { args = [], ...options }: RunOptions & Partial<LaunchOptions> = {},
  ): Promise<TestClient> {
    return this.cleanup.use(
      await TestClient.launch({
        name: options.name,
        legacy: options.legacy,
        ...this.#getLaunchOptions(args, options),
      }),
    );
  }

  /** Starts kardex with `args` and piped streams. The caller must end the process. */
  spawn(args: string[], options: RunOptions = {}): Deno.ChildProcess {
    const { command, ...rest } = this.#getLaunchOptions(args, options);
    return new Deno.Command(command, {
      ...rest,
      clearEnv: true,
      stdin: "piped",
      stdout: "piped",
      stderr: "piped",
    }).spawn();
  }

  /** Runs kardex with `args` until it exits. */
  async run(args: string[], options: RunOptions = {}): Promise<Output> {
    const child = this.spawn(args, options);
    const [{ code, stdout, stderr }] = await Promise.all([
      child.output(),
      new Blob([options.stdin ?? ""]).stream().pipeTo(child.stdin).catch(() => {}),
    ]);
    return { code, stdout: new TextDecoder().decode(stdout), stderr: new TextDecoder().decode(stderr) };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.cleanup.disposeAsync();
  }

  #getLaunchOptions(args: string[], { env, cwd = this.directory, db = this.db }: RunOptions): LaunchOptions {
    // A built kardex must need nothing from Deno's cache.
    const cache = IS_BUILT ? { DENO_DIR: `${this.directory}-home/deno` } : undefined;
    return {
      command: COMMAND,
      args: [...COMMAND_ARGS, ...args, ...(db ? ["--db", db] : [])],
      cwd,
      env: { ...createCleanEnvironment(this.directory), ...cache, ...env },
    };
  }
}

/** Registers a test whose `body` gets a new `TestEnvironment`. */
export function testWithEnvironment(
  name: string,
  body: (environment: TestEnvironment) => Promise<void>,
  ignore: boolean = false,
): void {
  // The SDKs' transports close their processes and timers on their own schedule.
  Deno.test({ name, ignore, sanitizeOps: false, sanitizeResources: false }, async () => {
    await using environment = await TestEnvironment.create();
    await body(environment);
  });
}

/** Registers a test whose `body` gets a client of a server on a new database. */
export function testWithClient(
  name: string,
  body: (client: TestClient, environment: TestEnvironment) => Promise<void>,
  ignore: boolean = false,
): void {
  testWithEnvironment(
    name,
    async (environment) => await body(await environment.connectClient(), environment),
    ignore,
  );
}
