import { randomUUID } from "node:crypto";
import { link, lstat, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { formatValue, getErrorMessage, KardexError } from "../errors.ts";

/** Writes `chunks` to a temporary file and renames it to `path`, so that readers never see a partial file. */
export async function writeFileAtomically(
  path: string,
  chunks: AsyncIterable<string | Uint8Array>,
  overwrite: boolean,
): Promise<void> {
  const existing = await lstat(path).catch(() => undefined);

  if (existing && !overwrite) throw createExistsError(path);

  const temporaryPath = join(dirname(path), `.kardex-${randomUUID()}.partial`);
  const throwWriteError = (error: unknown): never => {
    if (error instanceof KardexError) throw error;
    throw new KardexError(
      "unavailable",
      `${formatValue(path)} could not be written: ${getErrorMessage(error)}`,
      { reason: "file_write_failed" },
    );
  };
  // The replacement keeps the permissions of the existing file.
  const temporaryFile = await open(temporaryPath, "wx", existing ? existing.mode & 0o777 : 0o666).catch(
    throwWriteError,
  );
  try {
    try {
      for await (const chunk of chunks) await temporaryFile.writeFile(chunk).catch(throwWriteError);
      await temporaryFile.sync().catch(throwWriteError);
    } finally {
      await temporaryFile.close();
    }
    await (overwrite ? rename(temporaryPath, path) : linkExclusively(temporaryPath, path)).catch(
      throwWriteError,
    );
  } finally {
    await rm(temporaryPath, { force: true });
  }
}

/** Gives the file the name `path` with a hard link, which fails if `path` exists, where a rename would replace it. */
async function linkExclusively(temporaryPath: string, path: string): Promise<void> {
  try {
    await link(temporaryPath, path);
  } catch {
    if (await lstat(path).catch(() => undefined)) throw createExistsError(path);
    // FAT and many network drives have no hard links.
    await rename(temporaryPath, path);
  }
}

function createExistsError(path: string): KardexError {
  return new KardexError("refused", `${formatValue(path)} already exists. Set overwrite to replace it.`, {
    reason: "file_exists",
  });
}
