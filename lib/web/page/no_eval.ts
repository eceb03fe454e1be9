/** Must be imported before any schema is created. Otherwise zod calls `new Function`, which violates the CSP. */
import { config } from "zod/v4/core";

config({ jitless: true });
