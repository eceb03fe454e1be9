/** A client for the three Sheets API methods that the mirror uses: get, values.batchGet and batchUpdate. */
import type { Cell } from "../../store/sheets/mirror_state.ts";
import { fetchJson, formatGoogleError, GoogleError, parseSecureUrl, RETRY_NOTICE } from "./http.ts";
import type { RateLimiter, RequestKind } from "./rate_limiter.ts";
import { Credentials } from "./credentials.ts";

const REJECTED_REQUEST = /^Invalid requests\[(\d+)\]/;
const CELL_LIMIT_EXCEEDED = /above the limit of \d+ cells/;
/** Limits the length of the batchGet URL, which contains the tab titles. */
const TABS_PER_READ = 20;

export type Variables = Readonly<Record<string, string | undefined>>;

/** Rows of cells, without trailing blank rows and cells. */
export type Grid = Cell[][];

/** One request of a `batchUpdate`. */
export type Request = Record<string, unknown>;

export interface TabProperties {
  id: number;
  title: string;
  rows: number;
  columns: number;
}

interface SheetResource {
  properties: {
    sheetId?: number;
    title: string;
    gridProperties?: { rowCount?: number; columnCount?: number };
  };
}

/** Returns the spreadsheet id in `setting`, which is a browser URL or a bare id. */
export function parseSpreadsheetId(setting: string): string | undefined {
  const address =
    /^(?:https?:\/\/)?docs\.google\.com\/(?:a\/[^/]+\/)?spreadsheets\/(?:u\/\d+\/)?d\/(?!e\/)([\w-]+)/i;
  return (address.exec(setting.trim()) ?? /^([\w-]{25,})$/.exec(setting.trim()))?.[1];
}

export class SheetsClient {
  /** Total time spent waiting for responses and for the rate limiter. */
  waitedMs = 0;

  private constructor(
    readonly spreadsheetId: string,
    private readonly credentials: Credentials,
    private readonly api: URL,
    private readonly rateLimiter?: RateLimiter,
    private readonly signal?: AbortSignal,
  ) {}

  /** Validates the settings in `variables` and loads the credentials file. Sends no request. */
  static async open(
    variables: Variables,
    rateLimiter?: RateLimiter,
    signal?: AbortSignal,
  ): Promise<SheetsClient> {
    const id = parseSpreadsheetId(variables.KARDEX_SPREADSHEET_URL ?? "");
    if (id === undefined) {
      throw new GoogleError(
        "invalid_spreadsheet_url",
        "KARDEX_SPREADSHEET_URL is not the URL of a spreadsheet. Copy it from the browser: " +
          "https://docs.google.com/spreadsheets/d/ID/edit.",
      );
    }
    const api = parseSecureUrl(
      variables.KARDEX_SHEETS_API_URL ?? "https://sheets.googleapis.com",
      "KARDEX_SHEETS_API_URL",
    );
    const path = variables.GOOGLE_APPLICATION_CREDENTIALS;
    const credentials = await Credentials.load(path, variables.KARDEX_DISCOVERED_CREDENTIALS === undefined);
    return new SheetsClient(id, credentials, api, rateLimiter, signal);
  }

  /** Returns the `sheets` of `spreadsheets.get`, with the query parameters `parameters`. */
  async getSheets<Resource>(parameters: { fields: string; ranges?: string }): Promise<Resource[]> {
    return (await this.#call<{ sheets: Resource[] }>("read", `?${new URLSearchParams(parameters)}`, "sheets"))
      .sheets;
  }

  async listTabs(): Promise<TabProperties[]> {
    const fields = "sheets.properties(sheetId,title,gridProperties(rowCount,columnCount))";
    const sheets = await this.getSheets<SheetResource>({ fields });
    // Google omits fields whose value is zero.
    return sheets.map(({ properties: { sheetId = 0, title, gridProperties } }) => ({
      id: sheetId,
      title,
      rows: gridProperties?.rowCount ?? 0,
      columns: gridProperties?.columnCount ?? 0,
    }));
  }

  /** Returns all values of each tab in `titles`. */
  async readValues(
    titles: readonly string[],
    valueRenderOption: "UNFORMATTED_VALUE" | "FORMULA" = "UNFORMATTED_VALUE",
  ): Promise<Grid[]> {
    const grids: Grid[] = [];
    for (let start = 0; start < titles.length; start += TABS_PER_READ) {
      const query = new URLSearchParams({ valueRenderOption, dateTimeRenderOption: "SERIAL_NUMBER" });
      for (const title of titles.slice(start, start + TABS_PER_READ)) {
        query.append("ranges", `'${title.replaceAll("'", "''")}'`);
      }
      const { valueRanges } = await this.#call<{ valueRanges: { values?: Grid }[] }>(
        "read",
        `/values:batchGet?${query}`,
        "valueRanges",
      );
      grids.push(...valueRanges.map(({ values = [] }) => values));
    }
    return grids;
  }

  /** Applies `requests` atomically. Does not retry, since a request that failed may still have been applied. */
  async batchUpdate(requests: readonly Request[]): Promise<void> {
    await this.#call("write", ":batchUpdate", "spreadsheetId", JSON.stringify({ requests }));
  }

  /** Sends one API request. A 200 response without `field`, such as a proxy's login page, is an error. */
  async #call<Body>(kind: RequestKind, path: string, field: string, json?: string): Promise<Body> {
    const started = performance.now();
    await this.rateLimiter?.acquire(kind, this.signal);
    const { token, headers } = await this.credentials.authorize(this.signal);
    const root = this.api.href.replace(/\/(?:v4\/?)?$/, "");
    const { status, body } = await fetchJson(
      new URL(`${root}/v4/spreadsheets/${this.spreadsheetId}${path}`),
      {
        method: json === undefined ? "GET" : "POST",
        headers: { ...headers, ...(json && { "content-type": "application/json" }) },
        body: json,
      },
      this.signal,
    );
    this.waitedMs += performance.now() - started;
    if (status === 200 && field in Object(body)) return body as Body;
    if (status === 401) this.credentials.clearAccessToken();
    const message = (body as { error?: { message?: string } } | undefined)?.error?.message;
    const [reason, description] = this.#describeStatus(status, message ?? "");
    const requestIndex = status === 400 ? REJECTED_REQUEST.exec(message ?? "")?.[1] : undefined;
    throw new GoogleError(
      reason,
      description + formatGoogleError(message, [token]),
      status,
      requestIndex === undefined ? undefined : Number(requestIndex),
    );
  }

  #describeStatus(status: number, message: string): [reason: string, description: string] {
    const share = `share it with ${this.credentials.account} as an Editor`;
    if (CELL_LIMIT_EXCEEDED.test(message)) {
      return [
        "google_cell_limit",
        "The spreadsheet is full; a tab counts twice while it is written. " +
        "Delete unused rows and columns, or stop mirroring this sheet.",
      ];
    }
    switch (status) {
      case 200:
        return [
          "google_invalid_response",
          `The response was incomplete, or was not from Google. ${RETRY_NOTICE}`,
        ];
      case 400:
        return ["google_rejected_request", "Google rejected the request."];
      case 401:
        return ["google_token_rejected", "Google rejected the access token. The sign-in will be renewed."];
      case 403:
        return [
          "google_permission_denied",
          `Permission to edit the spreadsheet was denied: ${share}, and enable the Google Sheets API in that account's project.`,
        ];
      case 404:
        return [
          "spreadsheet_not_found",
          `Spreadsheet ${this.spreadsheetId} was not found. Check the URL, and ${share}.`,
        ];
      case 413:
        return ["google_request_too_large", "The request is too large for Google or for a proxy (HTTP 413)."];
      case 429:
        return ["google_quota_exceeded", `Google's quota is exceeded (HTTP 429). ${RETRY_NOTICE}`];
      default:
        return ["google_unavailable", `Google Sheets is unavailable (HTTP ${status}). ${RETRY_NOTICE}`];
    }
  }
}
