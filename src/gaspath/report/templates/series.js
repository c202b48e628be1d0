// Unpacks the series that report/series.py wrote, and gives the points that draw a part of one.
const MOST_POINTS = 2500; // that are drawn one by one

async function inflate(text) {
  const packed = atob(text);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

async function unpackAxis({ steps, lengths, holes }) {
  const [start, end] = (await Promise.all([steps, lengths].map(inflate))).map((buffer) => new Float64Array(buffer));
  for (let i = 0; i < start.length; i++) end[i] += start[i] += i ? start[i - 1] : 0;
  return { start, end, afterHole: new Uint8Array(await inflate(holes)) };
}

async function unpackValues(text, decimals) {
  const bytes = new Uint8Array(await inflate(text));
  const count = bytes.length / 4, values = new Float64Array(count), scale = 10 ** decimals;
  for (let i = 0, level = 0; i < count; i++) {
    const code = bytes[i] + 256 * (bytes[count + i] + 256 * (bytes[2 * count + i] + 256 * bytes[3 * count + i]));
    if (code) level += code % 2 ? (code - 1) / 2 : -code / 2;
    values[i] = code ? level / scale : NaN;
  }
  return values;
}

async function unpack(pack) {
  const axes = await Promise.all(pack.axes.map(unpackAxis));
  return Promise.all(pack.series.map(async ({ axis, decimals, low, range }) => {
    const lows = await unpackValues(low, decimals);
    return { ...axes[axis], low: lows, high: range ? (await unpackValues(range, decimals)).map((x, i) => x + lows[i]) : lows };
  }));
}

// The stretches that lie in view, in cells of at least `width`. Null marks a gap.
function cells({ start, end, afterHole, low, high }, [from, to], width) {
  const found = [];
  let cell = null, column = NaN;
  for (let i = 0; i < start.length; i++) {
    if (end[i] < from || start[i] > to) continue;
    const place = width ? Math.floor((start[i] - from) / width) : i;
    if (place !== column) {
      if (!cell || (afterHole[i] && start[i] - end[i - 1] > width)) found.push(null);
      [cell, column] = [null, place];
    }
    if (Number.isNaN(low[i])) continue;
    if (!cell) found.push((cell = { start: start[i], low: Infinity, high: -Infinity, sum: 0, count: 0 }));
    cell.end = end[i];
    cell.low = Math.min(cell.low, low[i]);
    cell.high = Math.max(cell.high, high[i]);
    cell.sum += low[i];
    cell.count++;
  }
  return found.filter((each, i) => each || found[i - 1]);
}

// Plotly fills across gaps, so each unbroken run gets an outline of its own.
function outline(found, width) {
  const x = [], y = [];
  let run = [];
  for (const cell of [...found, null]) {
    if (cell) {
      const long = cell.end - cell.start > 2 * width;
      for (const at of long ? [cell.start, cell.end] : [(cell.start + cell.end) / 2]) run.push([at, cell]);
    } else if (run.length) {
      for (const [at, { high }] of run) x.push(at), y.push(high);
      for (const [at, { low }] of run.reverse()) x.push(at), y.push(low);
      x.push(null), y.push(null);
      run = [];
    }
  }
  return { x, y };
}

// A line goes only through rows. Where rows are too many, or were joined, the area from lowest to highest is drawn.
function traceOf({ series, draws, ...trace }, view, pixels) {
  const pixel = (view[1] - view[0]) / pixels;
  let inView = 0;
  for (let i = 0; i < series.start.length; i++) inView += series.end[i] >= view[0] && series.start[i] <= view[1];
  const width = draws === "points" || (inView <= MOST_POINTS && draws !== "stack") ? 0 : pixel;
  let found = cells(series, view, width);
  if (draws === "points") {
    // An even sample, with the two extremes. Extremes alone would make the scatter look wider than it is.
    found = found.filter(Boolean);
    const every = found.length > MOST_POINTS ? Math.ceil(found.length / Math.min(pixels, MOST_POINTS)) : 1;
    const ends = [1, -1].map((sign) => found.reduce((a, b) => (sign * b.low > sign * a.low ? b : a), found[0]));
    found = found.filter((cell, i) => i % every === 0 || ends.includes(cell));
  }
  if (draws === "band") return { ...trace, ...outline(found, pixel) };
  if (draws === "line" && found.some((cell) => cell && cell.end > cell.start)) {
    const area = { fill: "toself", fillcolor: `${trace.line.color}70`, hoveron: "points" };
    return { ...trace, ...area, ...outline(found, pixel), line: { ...trace.line, width: 0.8 * trace.line.width } };
  }
  const x = found.map((cell) => cell && cell.start), y = found.map((cell) => cell && cell.sum / cell.count);
  if (draws !== "line" || inView > pixels / 3) return { ...trace, x, y };
  return { ...trace, x, y, mode: "lines+markers", marker: { size: 3, color: trace.line.color } };
}
