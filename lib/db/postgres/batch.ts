/** Sends many statements in one round trip, through the `Submittable` interface of `pg`. */
import { Buffer } from "node:buffer";
import pg from "pg";
import type { StoredValue } from "../../values/column_type.ts";

const { BOOL, INT2, INT4, INT8, FLOAT4, FLOAT8, NUMERIC } = pg.types.builtins;
/** A string literal, a quoted identifier or a placeholder. */
const QUOTED_OR_PLACEHOLDER = /'[^']*'|"[^"]*"|\?/g;

export interface Statement {
  /** If there are `params`, each `?` outside quotes is a placeholder. */
  sql: string;
  params?: readonly StoredValue[];
  /** The input of a COPY FROM STDIN. */
  input?: string;
  /** Whether the same `sql` is likely to be sent again, and so is worth preparing under a name. */
  reusable?: boolean;
  /** Returns the result's fields without executing the statement. */
  describeOnly?: boolean;
  /** Receives the statement's rows before any result of its batch is returned. */
  inspect?(rows: StoredValue[][]): void;
}

export interface StatementResult {
  fields: pg.FieldDef[];
  rows: StoredValue[][];
  /** The number of rows that the statement returned, changed or skipped. */
  rowCount: number;
}

/** A statement on the server. The unnamed one, whose `name` is "", is replaced by the next unnamed one. */
export interface PreparedStatement {
  readonly name: string;
  isParsed: boolean;
  fields: pg.FieldDef[];
}

/** The methods of `pg.Connection`, as they are in its source. Its published types omit some. */
interface ProtocolConnection {
  stream: pg.Connection["stream"];
  parse(message: { name: string; text: string }): void;
  describe(message: { type: "S"; name: string }): void;
  bind(message: { statement: string; values: (string | null)[] }): void;
  execute(): void;
  close(message: { type: "S"; name: string }): void;
  sendCopyFromChunk(chunk: Buffer): void;
  endCopyFrom(): void;
  sync(): void;
}

export class Batch implements pg.Submittable {
  /** The results received so far. The server skips every statement after one that fails. */
  readonly results: StatementResult[] = [];
  readonly #outcome = Promise.withResolvers<StatementResult[]>();
  #rows: StoredValue[][] = [];

  /** `prepared` is parallel to `statements`. The prepared statements in `namesToClose` are closed first. */
  constructor(
    readonly statements: readonly Statement[],
    readonly prepared: readonly PreparedStatement[],
    readonly namesToClose: readonly string[],
  ) {}

  get done(): Promise<StatementResult[]> {
    return this.#outcome.promise;
  }

  submit(pgConnection: pg.Connection): void {
    const connection = pgConnection as unknown as ProtocolConnection;
    connection.stream.cork();
    for (const name of this.namesToClose) connection.close({ type: "S", name });
    this.statements.forEach((statement, index) =>
      writeStatement(connection, statement, this.prepared[index])
    );
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    const index = this.results.length;
    this.prepared[index].fields = fields;
    if (this.statements[index].describeOnly) this.results.push({ fields, rows: [], rowCount: 0 });
  }

  handleDataRow({ fields: cells }: { fields: StoredValue[] }): void {
    const { fields } = this.prepared[this.results.length];
    for (let index = 0; index < cells.length; index++) {
      if (cells[index] !== null) cells[index] = decodeValue(cells[index] as string, fields[index].dataTypeID);
    }
    this.#rows.push(cells);
  }

  handleCommandComplete({ text }: { text: string }): void {
    const { fields } = this.prepared[this.results.length];
    this.results.push({ fields, rows: this.#rows, rowCount: Number(text.slice(text.lastIndexOf(" ") + 1)) });
    this.#rows = [];
  }

  handleEmptyQuery(): void {
    this.results.push({ fields: [], rows: [], rowCount: 0 });
  }

  /** `submit` has already sent the input. */
  handleCopyInResponse(): void {}

  handleError(error: unknown): void {
    this.#outcome.reject(error);
  }

  handleReadyForQuery(): void {
    this.#outcome.resolve(this.results);
  }
}

function writeStatement(
  connection: ProtocolConnection,
  { sql, params = [], input, describeOnly }: Statement,
  prepared: PreparedStatement,
): void {
  const { name } = prepared;
  if (!prepared.isParsed) {
    connection.parse({ name, text: params.length > 0 ? numberPlaceholders(sql) : sql });
    connection.describe({ type: "S", name });
    prepared.isParsed = true;
  }
  if (describeOnly) return;
  connection.bind({ statement: name, values: params.map((value) => value === null ? null : String(value)) });
  connection.execute();
  if (input === undefined) return;
  connection.sendCopyFromChunk(Buffer.from(input));
  connection.endCopyFrom();
}

function numberPlaceholders(sql: string): string {
  let position = 0;
  return sql.replace(QUOTED_OR_PLACEHOLDER, (match) => match === "?" ? `$${++position}` : match);
}

/** Decodes `text` by its type OID. An unsafe integer and a non-finite number stay text. */
function decodeValue(text: string, typeId: number): StoredValue {
  switch (typeId) {
    case BOOL:
      return text === "t" ? 1 : 0;
    case INT2:
    case INT4:
    case INT8:
      return Number.isSafeInteger(Number(text)) ? Number(text) : text;
    case FLOAT4:
    case FLOAT8:
    case NUMERIC:
      return Number.isFinite(Number(text)) ? Number(text) : text;
    default:
      return text;
  }
}
