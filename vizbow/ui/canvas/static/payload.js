// Deserialises the payload of payload.py.

const ARRAY_TYPES = { float32: Float32Array, int32: Int32Array, uint8: Uint8Array };

/**
 * Returns the options and the panels. Panels with equal content get an equal `signature`.
 * `bitmapCache` maps checksums to decoded images, and is updated to hold those of this payload.
 */
export async function unpackPayload(payload, bitmapCache) {
  const buffer = new Uint8Array(payload).buffer;
  const headerSize = new DataView(buffer).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, headerSize)));
  const unusedChecksums = new Set(bitmapCache.keys());
  const pendingDecodes = [];

  function resolveBuffers(parent) {
    for (const [name, value] of Object.entries(parent)) {
      if (value === null || typeof value !== "object") continue;
      if (!value.buffer_type) {
        resolveBuffers(value);
        continue;
      }
      const { buffer_type, offset, byte_count, checksum } = value;
      const ArrayType = ARRAY_TYPES[buffer_type] ?? Uint8Array;
      const array = new ArrayType(buffer, 4 + headerSize + offset, byte_count / ArrayType.BYTES_PER_ELEMENT);
      parent[name] = array;
      if (buffer_type !== "image") continue;
      if (!bitmapCache.has(checksum)) bitmapCache.set(checksum, createImageBitmap(new Blob([array])));
      unusedChecksums.delete(checksum);
      pendingDecodes.push(bitmapCache.get(checksum).then((bitmap) => (parent[name] = bitmap)));
    }
  }

  for (const panel of header.panels) {
    panel.signature = JSON.stringify(panel, (name, value) => (value?.buffer_type ? value.checksum : value));
    resolveBuffers(panel);
  }
  for (const checksum of unusedChecksums) bitmapCache.delete(checksum);
  await Promise.all(pendingDecodes);
  return header;
}

/** Returns one mark's value of a property that is a scalar for all marks, or an array. */
export const getMarkValue = (values, index) => (typeof values === "number" ? values : values[index]);

/** Returns the number of marks that `properties` describe. */
export const countMarks = (...properties) => properties.find(ArrayBuffer.isView)?.length ?? 1;
