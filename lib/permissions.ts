/** The permissions that a process keeps once it has read its settings. It never keeps `run` or `ffi`. */
export interface Grants {
  /** Must include real paths, so that a root such as `E:\` matches `getFileSystemRoots`. */
  read?: string[];
  write?: string[];
  /** Deno can revoke these only entirely. */
  net?: boolean;
  sys?: boolean;
  env?: boolean;
}

/** Returns the paths of the start-up grant. Deno can narrow a grant on a path, but not a bare `--allow-read`. */
export function getFileSystemRoots(os: string = Deno.build.os): string[] {
  return os === "windows" ? Array.from("ABCDEFGHIJKLMNOPQRSTUVWXYZ", (drive) => `${drive}:\\`) : ["/"];
}

/** Returns Deno's flags for every launcher: the tasks, the installed commands and the compiled executable. */
export function getStartFlags(os: string = Deno.build.os): string[] {
  const roots = getFileSystemRoots(os).join(",");
  return [
    `--allow-read=${roots}`,
    `--allow-write=${roots}`,
    "--allow-net",
    "--allow-env",
    "--allow-sys",
    "--allow-run",
    "--no-prompt",
    // After a few rows survive a collection, V8 would allocate all later rows in the old generation.
    "--v8-flags=--no-allocation-site-pretenuring",
    "--unstable-worker-options",
    "--unstable-no-legacy-abort",
  ];
}

/** Returns Deno's arguments for running `main`. A bundle is self-contained, so it ignores any nearby deno.json. */
export function getRunArguments(main: string, os: string = Deno.build.os): string[] {
  return [
    "run",
    ...(main.endsWith(".js") ? ["--no-config", "--no-remote", "--no-npm"] : []),
    ...getStartFlags(os),
    main,
  ];
}

/** Irreversibly revokes every permission except `grants`. */
export function narrowPermissions(grants: Grants): void {
  // Loading chunks and Workers needs read access to lib/ or the bundle's directory, except in a compiled executable.
  if (!Deno.build.standalone) {
    Deno.permissions.requestSync({ name: "read", path: new URL(".", import.meta.url) });
  }
  for (const name of ["read", "write"] as const) {
    const grantedPaths = grants[name] ?? [];
    // Requesting a path under a granted root records a separate grant, which survives the root's revocation.
    for (const path of grantedPaths) Deno.permissions.requestSync({ name, path });
    for (const path of getFileSystemRoots()) {
      if (!grantedPaths.includes(path)) Deno.permissions.revokeSync({ name, path });
    }
  }
  for (const name of ["net", "sys", "env"] as const) {
    if (!grants[name]) Deno.permissions.revokeSync({ name });
  }
  Deno.permissions.revokeSync({ name: "run" });
  Deno.permissions.revokeSync({ name: "ffi" });
}
