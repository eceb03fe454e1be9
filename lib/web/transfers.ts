/**
 * Uploads and downloads. Each uses a temporary file in a private directory. The import or export tool gets access to
 * that file only, for one call, so the caller needs no `--files` directory and gains access to none.
 */
import { createHash } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { getErrorMessage, KardexError } from "../errors.ts";
import { FileAccess } from "../file_access.ts";
import { MAX_TEXT_BYTES } from "../tabular/readers/errors.ts";
import { HttpError } from "../http/http_error.ts";
import type { AuthenticatedRequest } from "../http/route.ts";
import { isAliasOnWindows, resolveRealPath } from "../paths.ts";
import { assertWritable } from "../store/context.ts";
import type { Envelope } from "../tools/envelope.ts";
import type { ToolResponse } from "../tools/response_limit.ts";
import { callTool } from "../tools/registry.ts";
import { importTool } from "../tools/import_tools.ts";
import type { Tool, ToolCall } from "../tools/tool.ts";

/** Per token. Bounds the disk space that one caller can use. */
const MAX_CONCURRENT_TRANSFERS = 4;
const MAX_NAME_LENGTH = 60;

const MAX_TRACKED_IMPORTS = 200;

/** Replaces the import tool for uploads. It also accepts `tables`, which agents do not need. */
const PAGE_IMPORT_TOOL: Tool = {
  ...importTool,
  input: importTool.input.extend({
    tables: z.array(
      z.strictObject({
        worksheet: z.string().nullish(),
        range: z.string(),
        types: importTool.input.shape.types,
      }),
    ).optional(),
  }),
};

interface TemporaryFile extends AsyncDisposable {
  path: string;
}

interface TrackedImport {
  controller: AbortController;
  /** Resolves when every attempt has ended, with the envelope of a successful one. */
  success: Promise<Envelope | undefined>;
}

/** Resolves every path to one temporary file. */
class TemporaryFileAccess extends FileAccess {
  constructor(readonly path: string) {
    super({ directories: [], named: [path] });
  }

  override resolveReadPath(): string {
    return this.path;
  }
}

export class Transfers implements AsyncDisposable {
  // Tools cannot access a dot-directory, even if `--files` includes it.
  readonly #directory = join(resolveRealPath(tmpdir()), `.kardex-transfers-${crypto.randomUUID()}`);
  readonly #activeCounts = new Map<string | undefined, number>();

  /** The most recent imports, by token and idempotency key. */
  readonly #imports = new Map<string, TrackedImport>();

  /** Must run before permissions are narrowed. The first transfer creates the directory. */
  constructor() {
    for (const name of ["read", "write"] as const) {
      Deno.permissions.requestSync({ name, path: this.#directory });
    }
  }

  /** Imports the request body. `name` is the file name, from which a new sheet's name is derived. */
  async upload(
    call: ToolCall,
    authenticated: AuthenticatedRequest,
    name: string,
    args: Record<string, unknown>,
  ): Promise<ToolResponse> {
    assertWritable(call, "import");
    const fileName = sanitizeFileName(name);
    await using file = await this.#createTemporaryFile(call, fileName);
    const hash = createHash("sha256");
    async function* hashChunks(): AsyncIterable<Uint8Array> {
      for await (const chunk of authenticated.readChunks(MAX_TEXT_BYTES)) {
        hash.update(chunk);
        yield chunk;
      }
    }
    await Deno.writeFile(file.path, ReadableStream.from(hashChunks()));
    // An idempotency key is bound to the arguments, so `path` must depend on the file, not on the temporary path.
    const path = `${hash.digest("hex")}/${fileName}`;
    const runImport = (signal?: AbortSignal): Promise<ToolResponse> =>
      callTool({ ...restrictToFile(call, file), signal }, "kardex_import", { ...args, path });
    if (typeof args.idempotency_key !== "string" || args.dry_run) return await runImport(call.signal);

    const tracked = this.#trackImport(call, args.idempotency_key);
    const response = runImport(AbortSignal.any([tracked.controller.signal, authenticated.request.signal]));
    tracked.success = Promise.all([tracked.success, response])
      .then(([earlier, { envelope }]) => envelope.ok ? envelope : earlier);
    return await response;
  }

  /**
   * Cancels the caller's import with `idempotencyKey`, even if its upload has not arrived yet. Returns its envelope if
   * it had already been committed.
   */
  cancelUpload(call: ToolCall, idempotencyKey: string): Promise<Envelope | undefined> {
    assertWritable(call, "import");
    const tracked = this.#trackImport(call, idempotencyKey);
    tracked.controller.abort();
    return tracked.success;
  }

  #trackImport({ caller: { token } }: ToolCall, idempotencyKey: string): TrackedImport {
    if (this.#imports.size > MAX_TRACKED_IMPORTS) this.#imports.delete(this.#imports.keys().next().value!);
    const key = createHash("sha256").update(JSON.stringify([token, idempotencyKey])).digest("base64");
    return this.#imports.getOrInsertComputed(key, () => ({
      controller: new AbortController(),
      success: Promise.resolve(undefined),
    }));
  }

  /** Returns the exported file, or the error. It is written to disk first, so a slow client holds no transaction open. */
  async download(
    call: ToolCall,
    args: Record<string, unknown>,
  ): Promise<ReadableStream<Uint8Array> | ToolResponse> {
    await using resources = new AsyncDisposableStack();
    const file = resources.use(await this.#createTemporaryFile(call, "export"));
    const reply = await callTool(restrictToFile(call, file), "kardex_export", {
      format: "csv",
      ...args,
      path: file.path,
    });
    if (!reply.envelope.ok) return reply;

    const content = await Deno.open(file.path);
    const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
    const streamResources = resources.move();
    // The pipe rejects if the client disconnects. Any other error reaches the client through the stream.
    content.readable.pipeTo(writable).finally(() => streamResources.disposeAsync()).catch(() => {});
    return readable;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Deno.remove(this.#directory, { recursive: true }).catch((error) => {
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    });
  }

  async #createTemporaryFile(call: ToolCall, name: string): Promise<TemporaryFile> {
    await using resources = new AsyncDisposableStack();
    resources.use(this.#acquireSlot(call));
    const directory = join(this.#directory, crypto.randomUUID());
    await Deno.mkdir(directory, { recursive: true, mode: 0o700 }).catch((error) => {
      throw new KardexError(
        "unavailable",
        `The server cannot create a temporary directory: ${getErrorMessage(error)}`,
        { reason: "temporary_directory_unavailable" },
      );
    });
    resources.defer(() => Deno.remove(directory, { recursive: true }));

    const ownedResources = resources.move();
    return { path: join(directory, name), [Symbol.asyncDispose]: () => ownedResources.disposeAsync() };
  }

  #acquireSlot({ caller: { token } }: ToolCall): Disposable {
    const getActiveCount = (): number => this.#activeCounts.get(token) ?? 0;
    if (getActiveCount() >= MAX_CONCURRENT_TRANSFERS) {
      const message =
        `This token has ${MAX_CONCURRENT_TRANSFERS} uploads and downloads in progress, which is the limit. Retry when one has finished.`;
      throw new HttpError(429, "rate_limited", message, { "retry-after": "1" });
    }
    this.#activeCounts.set(token, getActiveCount() + 1);
    return {
      [Symbol.dispose]: () => {
        this.#activeCounts.set(token, getActiveCount() - 1);
        if (getActiveCount() === 0) this.#activeCounts.delete(token);
      },
    };
  }
}

function restrictToFile(call: ToolCall, { path }: TemporaryFile): ToolCall {
  const features = { ...call.features, files: new TemporaryFileAccess(path), extraTools: [PAGE_IMPORT_TOOL] };
  return { ...call, features };
}

/** Converts `name` to a short path segment that is valid on every OS. Import ignores the extension, so it is replaced. */
function sanitizeFileName(name: string): string {
  const stem = name.replace(/\.[^.]*$/, "").replace(/[\s\p{Cc}/\\:*?"<>|]+/gu, " ").replace(/^[\s.]+/, "");
  const fileName = `${Array.from(stem).slice(0, MAX_NAME_LENGTH).join("").trim() || "Imported"}.upload`;
  return isAliasOnWindows(fileName) ? `Imported ${fileName}` : fileName;
}
