// Reads one process's lanes. html_timeline.c describes the bytes.
import { bytesOf } from "blobs";

const FIELDS = 6;
const [LANE, LABEL, START, DURATION, CORRELATION, AMOUNT] = Array(FIELDS).keys();

/** The id of the lane that the least busy threads or streams share. */
export const THE_REST = -1;

export class Lane {
  /** @param {number} count */
  constructor(count) {
    this.kind = "";
    this.device = 0;
    this.id = 0;
    this.depth = 0;
    this.name = "";
    /** The cells of the whole run, by tone.
     * @type {Map<number, Float64Array>} */
    this.summary = new Map();
    this.count = 0;
    this.start = new Float64Array(count);
    this.end = new Float64Array(count);
    /** The latest end so far, which is in order even where spans overlap. */
    this.reach = new Float64Array(count);
    this.label = new Uint32Array(count);
    this.correlation = new Uint32Array(count);
    this.amount = new Float64Array(count);
  }

  /** Puts the spans in the order of their starts. */
  settle() {
    const { start, end, reach } = this;
    if (start.some((time, i) => i && time < start[i - 1])) {
      const order = Uint32Array.from(start.keys()).sort((a, b) => start[a] - start[b]);
      for (const field of [start, end, this.label, this.correlation, this.amount]) {
        field.set(Float64Array.from(order, (i) => field[i]));
      }
    }
    for (let i = 0; i < this.count; i++) reach[i] = Math.max(end[i], i && reach[i - 1]);
  }
}

/** The first index whose value is at least `time`.
 * @param {Float64Array} times in order @param {number} time */
export function firstFrom(times, time) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** Multiplies, since times do not fit in the 32 bits that a shift has. */
  number(byte = this.bytes[this.at++]) {
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
    }
    return value;
  }

  /** @param {number} count */
  field(count) {
    const heads = this.bytes.subarray(this.at, (this.at += count));
    const values = new Float64Array(count);
    this.number();
    for (let i = 0; i < count; i++) values[i] = this.number(heads[i]);
    return values;
  }
}

/** @param {number} value */
const signed = (value) => (value % 2 ? -(value + 1) / 2 : value / 2);

/** @param {Reader} reader @param {TimelineKey} key */
function readHeading(reader, key) {
  const [kind, device, id, depth, label, tones] = Array.from({ length: 6 }, () => reader.number());
  const summary = new Map();
  for (let i = 0; i < tones; i++) {
    summary.set(reader.number(), Float64Array.from({ length: key.columns }, () => reader.number()));
  }
  const name = label ? key.labels[label - 1][1] : "";
  return { kind: key.kinds[kind], device, id: id - 1, depth, name, summary };
}

/** @param {Float64Array[]} fields @param {Lane[]} lanes */
function deal(fields, lanes) {
  let [until, correlation] = [0, 0];
  for (let i = 0; i < fields[LANE].length; i++) {
    const lane = lanes[fields[LANE][i]];
    const at = lane.count++;
    lane.start[at] = until + signed(fields[START][i]);
    lane.end[at] = lane.start[at] + fields[DURATION][i];
    lane.label[at] = fields[LABEL][i];
    lane.amount[at] = fields[AMOUNT][i];
    if (fields[CORRELATION][i]) {
      lane.correlation[at] = correlation += signed(fields[CORRELATION][i] - 1);
    }
    until = Math.max(until, lane.end[at]);
  }
}

/** @param {TimelineKey} key @param {number} process its place in the report's list */
export async function lanesOf(key, process) {
  const reader = new Reader(await bytesOf(`process-${process}`));
  const headings = Array.from({ length: reader.number() }, () => readHeading(reader, key));
  const counts = new Uint32Array(headings.length);
  const strands = headings.map(() => {
    const count = reader.number();
    const fields = Array.from({ length: FIELDS }, () => reader.field(count));
    for (let i = 0; i < count; i++) counts[fields[LANE][i]]++;
    return fields;
  });
  const lanes = headings.map((heading, i) => Object.assign(new Lane(counts[i]), heading));
  for (const fields of strands) deal(fields, lanes);
  for (const lane of lanes) lane.settle();
  return lanes;
}
