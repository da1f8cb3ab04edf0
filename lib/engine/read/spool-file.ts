import { createWriteStream, type WriteStream } from 'node:fs';
import { finished } from 'node:stream/promises';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import type { RowGroup } from './row-group.ts';
import type { Part } from './spooled.ts';

type Metadata = Parameters<typeof writeMetadata>[1];
type Chunk = Metadata['row_groups'][number]['columns'][number];

const MAGIC = Buffer.from('PAR1');

/** An uncompressed Parquet file: `row`, then nullable strings. */
export class PartFile {
  bytes = 0;
  rows = 0;
  private readonly names: readonly string[];
  private readonly stream: WriteStream;
  private readonly groups: Metadata['row_groups'] = [];
  private written: Promise<unknown> = Promise.resolve();

  private constructor(path: string, names: readonly string[]) {
    this.names = names;
    this.stream = createWriteStream(path);
  }

  /** `fill` adds the rows. Whatever happens, the file is closed when this settles. */
  static async write(path: string, names: readonly string[], fill: (file: PartFile) => Promise<void>): Promise<Part> {
    const file = new PartFile(path, names);
    const closed = finished(file.stream);
    // Awaited below; until then a failure must not count as unhandled.
    closed.catch(() => {});
    try {
      file.put(MAGIC);
      await fill(file);
      file.put(file.footer());
    } finally {
      file.stream.end();
      await closed;
    }
    return { path, rows: file.rows };
  }

  /** Starts to write on another thread. The bytes must not change before `idle` resolves. */
  add({ rows, bytes, sizes }: RowGroup): void {
    let end = this.bytes;
    const columns = sizes.map((size, column): Chunk => {
      const start = BigInt(end);
      end += size;
      return {
        file_offset: start,
        meta_data: {
          type: column > 0 ? 'BYTE_ARRAY' : 'INT32',
          encodings: column > 0 ? ['DELTA_LENGTH_BYTE_ARRAY', 'RLE'] : ['PLAIN'],
          path_in_schema: [this.names[column - 1] ?? 'row'],
          codec: 'UNCOMPRESSED',
          num_values: BigInt(rows),
          total_uncompressed_size: BigInt(size),
          total_compressed_size: BigInt(size),
          data_page_offset: start,
        },
      };
    });
    this.groups.push({ columns, total_byte_size: BigInt(bytes.length), num_rows: BigInt(rows) });
    this.rows += rows;
    this.put(bytes);
  }

  async idle(): Promise<void> {
    await this.written;
    if (this.stream.errored) throw this.stream.errored;
  }

  private footer(): Uint8Array {
    const columns: Metadata['schema'] = [
      { name: 'row', type: 'INT32', repetition_type: 'REQUIRED' },
      ...this.names.map(
        (name) => ({ name, type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' }) as const,
      ),
    ];
    const footer = new ByteWriter();
    writeMetadata(footer, {
      version: 1,
      schema: [{ name: 'root', num_children: columns.length }, ...columns],
      num_rows: BigInt(this.rows),
      row_groups: this.groups,
      metadata_length: 0,
    });
    footer.appendBytes(MAGIC);
    return footer.getBytes();
  }

  private put(bytes: Uint8Array): void {
    this.bytes += bytes.length;
    this.written = new Promise((resolve) => this.stream.write(bytes, resolve));
  }
}
