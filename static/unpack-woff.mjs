import { inflateSync } from "node:zlib";

// A WOFF file is a TrueType font with each table deflated. Typst reads only the plain kind.
export function unpackWoff(woff) {
  const count = woff.readUInt16BE(12);
  const font = Buffer.alloc(woff.readUInt32BE(16));
  const power = Math.floor(Math.log2(count));
  woff.copy(font, 0, 4, 8);
  [count, 16 << power, power, 16 * count - (16 << power)].forEach((n, i) => font.writeUInt16BE(n, 4 + 2 * i));

  let end = 12 + 16 * count;
  for (let table = 0; table < count; table++) {
    const [tag, start, packed, length, checksum] = [0, 4, 8, 12, 16].map((at) => woff.readUInt32BE(44 + 20 * table + at));
    const data = woff.subarray(start, start + packed);
    [tag, checksum, end, length].forEach((n, i) => font.writeUInt32BE(n, 12 + 16 * table + 4 * i));
    (packed < length ? inflateSync(data) : data).copy(font, end);
    end += Math.ceil(length / 4) * 4;
  }
  return font;
}
