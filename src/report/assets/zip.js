// Writes a zip file, without compression.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

const crc32 = (bytes) => ~bytes.reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8), ~0);
const u16 = (value) => [value & 255, (value >>> 8) & 255];
const u32 = (value) => [...u16(value), ...u16(value >>> 16)];

/** `files` are pairs of a path and its bytes. */
function zipOf(files) {
  const [VERSION, MADE_ON_UNIX, UTF8_NAMES, STORED, MIDNIGHT, START_OF_1980] = [20, 0x314, 0x800, 0, 0, 0x21];
  const READABLE_FILE = 0o100644 << 16;
  const contents = [];
  const directory = [];
  let [offset, directoryLength] = [0, 0];
  for (const [path, bytes] of files) {
    const name = new TextEncoder().encode(path);
    const described = [
      ...[VERSION, UTF8_NAMES, STORED, MIDNIGHT, START_OF_1980].flatMap(u16),
      ...[crc32(bytes), bytes.length, bytes.length].flatMap(u32),
      ...[name.length, 0].flatMap(u16),
    ];
    const header = Uint8Array.from([...u32(0x04034b50), ...described, ...name]);
    const placed = [...[0, 0, 0].flatMap(u16), ...u32(READABLE_FILE), ...u32(offset)];
    const listed = Uint8Array.from([...u32(0x02014b50), ...u16(MADE_ON_UNIX), ...described, ...placed, ...name]);
    contents.push(header, bytes);
    directory.push(listed);
    offset += header.length + bytes.length;
    directoryLength += listed.length;
  }
  const counts = [0, 0, files.length, files.length].flatMap(u16);
  const end = Uint8Array.from([...u32(0x06054b50), ...counts, ...u32(directoryLength), ...u32(offset), ...u16(0)]);
  return new Blob([...contents, ...directory, end], { type: "application/zip" });
}

