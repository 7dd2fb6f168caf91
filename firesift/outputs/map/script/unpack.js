// Read what packing.py wrote.

function numbers(bytes, { offset, length, width, decimals, steps }) {
  const values = new Float64Array(length);
  const unused = 32 - 8 * width;
  const missing = -(2 ** (8 * width - 1));
  const scale = 10 ** decimals;
  let sum = 0;
  for (let i = 0; i < length; i++) {
    let whole = 0;
    for (let place = 0; place < width; place++) {
      whole |= bytes[offset + place * length + i] << (8 * place);
    }
    whole = (whole << unused) >> unused;
    sum = steps ? sum + whole : whole;
    values[i] = whole === missing ? Number.NaN : sum / scale;
  }
  return values;
}

function withArrays(value, bytes) {
  if (value === null || typeof value !== "object") return value;
  if ("offset" in value) {
    const values = numbers(bytes, value);
    return value.words ? Array.from(values, (code) => value.words[code]) : values;
  }
  for (const name of Object.keys(value)) value[name] = withArrays(value[name], bytes);
  return value;
}

export async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const json = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  return withArrays(JSON.parse(json), new Uint8Array(buffer, 4 + length));
}
