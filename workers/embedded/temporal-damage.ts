// The server runs on with a damaged file or the tables of another version, and only its errors tell of that.

const damage = [
  /database disk image is malformed(?= \(\d+\))/,
  /file is not a database(?= \(26\))/,
  /malformed database schema/,
  /(?<=SQL logic error: )(no such table: [\w.]+|table \w+ has no column named \w+|no such column: [\w.]+)/,
  /Failed to lock namespace metadata\. Error: sql: no rows/,
  /error deserializing using Proto3 encoding/,
];

/** The lines that give an error of the server's storage. Its other lines may quote whatever a client sent. */
const storageError =
  /^(?:Error: failed starting server: |time=\S+ level=ERROR msg="Operation failed with (?:an|internal) error\." )/;

/** A stray quote in a search, as typed into the Web UI, makes SQLite miss a column in a sound file. */
const failedSearch = /(?:List|Count|Scan)\w*Executions operation failed.*SQL logic error/;

/** The words in which an error says that the database file is damaged or has another schema, if it does. */
export function damageIn(error: string): string | null {
  return damage.map((pattern) => pattern.exec(error)?.[0]).find((words) => words !== undefined) ?? null;
}

export function damageInLog(line: string): string | null {
  return storageError.test(line) && !failedSearch.test(line) ? damageIn(line) : null;
}
