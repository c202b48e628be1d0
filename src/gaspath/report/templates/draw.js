const HOUR = 3600e3, PRINT_WIDTH = 690, LETTER_WIDTH = 6.3;
const pack = JSON.parse(document.getElementById("series").textContent);
const plots = [];
let series = [];
takePlots(document);

function takePlots(place) {
  for (const element of place.querySelectorAll(".plot")) {
    plots.push(Object.assign(element, { spec: JSON.parse(element.nextElementSibling.textContent) }));
  }
}

function clearPlots(place) {
  for (const element of place.querySelectorAll(".plot")) Plotly.purge(plots.splice(plots.indexOf(element), 1)[0]);
  place.replaceChildren();
}

// Times are milliseconds on the plant's wall clock. Plotly would read such numbers in the reader's zone, so it gets
// text; or, for rows without stamps, hours.
const linked = plots.find(({ spec }) => spec.linked);
const counted = pack.origin !== null || Boolean(linked), origin = pack.origin ?? 0, count = linked ? 1 : HOUR;
const toAxis = (ms) => (ms === null ? ms : counted ? (ms - origin) / count : new Date(ms).toISOString().slice(0, 23));
const fromAxis = (x) => (counted ? origin + x * count : Date.parse(x.length > 10 ? `${x.replace(" ", "T")}Z` : x));

// All time plots show one period. So do linked ones, whose page has no clock but counts rows or seconds.
const shares = ({ spec }) => (spec.timed || spec.linked) && spec.extent;
const extents = plots.filter(shares).flatMap(({ spec }) => spec.extent);
const whole = [Math.min(...extents), Math.max(...extents, Math.min(...extents) + 1)];
let period = whole;

function draw(element, width = element.clientWidth || PRINT_WIDTH) {
  const view = shares(element) ? period : (element.view ?? element.spec.extent);
  if (element.shown === `${view} ${width}`) return;
  const first = !element.shown;
  element.shown = `${view} ${width}`;
  const { timed, ...spec } = element.spec, layout = structuredClone(spec.layout), pixels = Math.max(width - 100, 100);
  const data = spec.data.map((trace, i) => {
    const visible = element.data?.[i].visible ?? trace.visible;
    return "series" in trace ? traceOf({ ...trace, visible, series: series[trace.series] }, view, pixels) : { ...trace };
  });
  if (view) {
    layout.xaxis.range = [...view];
    layout.shapes = marksInView(layout.shapes, view, pixels);
    for (const axis of [layout.yaxis, layout.yaxis2 ?? {}]) axis.fixedrange = true; // it is fitted to what is shown
  }
  if (timed) onClock(data, layout);
  // On a touch screen a drag must scroll the page.
  const touch = matchMedia("(pointer: coarse)").matches, toolbar = !touch && innerWidth > 640;
  layout.dragmode = touch ? false : element.layout?.dragmode;
  layout.width = width;
  if (toolbar) Object.assign(layout, { modebar: { orientation: "v" }, margin: { ...layout.margin, r: 34 } });
  if (timed && width < 420) layout.xaxis.nticks = 4;
  const modeBarButtons = [["zoom2d", "pan2d", ...(view ? [] : ["resetScale2d"]), "toImage"]];
  const doubleClick = view ? false : "reset+autosize";
  Plotly.react(element, data, layout, { displaylogo: false, displayModeBar: toolbar && "hover", modeBarButtons, doubleClick });
  if (first) listen(element);
}

function onClock(data, layout) {
  for (const trace of data) trace.x = trace.x.map(toAxis);
  layout.xaxis.range &&= layout.xaxis.range.map(toAxis);
  for (const shape of layout.shapes) {
    if (shape.xref !== "paper") [shape.x0, shape.x1] = [toAxis(shape.x0), toAxis(shape.x1)];
  }
  if (counted) Object.assign(layout.xaxis, { type: "linear", ticksuffix: " h", zeroline: false, hoverformat: ",.6~r" });
}

// A label that would overprint its neighbour's waits for a closer view.
function marksInView(shapes, [from, to], pixels) {
  const upright = shapes.filter((shape) => shape.xref !== "paper" && shape.x1 >= from && shape.x0 <= to);
  const taken = {};
  for (const shape of upright.sort((a, b) => a.x0 - b.x0)) {
    [shape.x0, shape.x1] = [Math.max(shape.x0, from), Math.min(shape.x1, to)];
    const { label } = shape, length = LETTER_WIDTH * label.text.length + 6;
    let left = ((shape.x0 - from) / (to - from)) * pixels;
    if (left + length > pixels) [label.xanchor, left] = ["right", left - length];
    if (left < (taken[label.yanchor] ?? -Infinity)) label.text = "";
    if (label.text) taken[label.yanchor] = left + length;
  }
  return [...shapes.filter((shape) => shape.xref === "paper"), ...upright];
}

function listen(element) {
  const look = (view) => {
    if (shares(element)) return show(view ? view.map(fromAxis) : whole);
    element.view = view;
    draw(element);
  };
  if (element.spec.extent) {
    element.on("plotly_relayout", (change) => {
      const view = change["xaxis.range"] ?? [change["xaxis.range[0]"], change["xaxis.range[1]"]];
      if (view.some((end) => end !== undefined)) look([...element.layout.xaxis.range]);
    });
    element.on("plotly_doubleclick", () => look(null));
  }
  new ResizeObserver(() => element.clientWidth && !printing && draw(element)).observe(element);
}

// One plot at a time, the nearest first, so that the page can be read and scrolled meanwhile.
let round = 0;
async function drawAll() {
  const mine = ++round;
  delete document.body.dataset.drawn;
  const distance = (element) => Math.abs(element.getBoundingClientRect().top - innerHeight / 3);
  for (const element of [...plots].sort((a, b) => distance(a) - distance(b))) {
    await new Promise((resolve) => setTimeout(resolve));
    if (mine !== round) return;
    if (element.isConnected) draw(element);
  }
  document.body.dataset.drawn = "all";
}

const control = document.getElementById("period");
const [fromField, toField] = control.querySelectorAll("input");
const DAY_LESS_A_TICK = 24 * HOUR - 1;

function show(view) {
  if (!(view[0] < view[1])) return;
  period = view;
  [fromField.value, toField.value] = view.map((ms) => (counted ? +toAxis(ms).toFixed(linked ? 2 : 0) : toAxis(ms).slice(0, 10)));
  control.querySelector("button").disabled = view === whole;
  unpacked.then(drawAll);
  delete document.body.dataset.drawn;
  dispatchEvent(new Event("period"));
}

const unpacked = unpack(pack).then((found) => (series = found));
if (extents.length) {
  control.hidden = false;
  fromField.step = toField.step = "any";
  fromField.type = toField.type = counted ? "number" : "date";
  control.querySelector("span").textContent = linked ? linked.spec.layout.xaxis.title.text : counted ? "Hours" : "Dates";
  control.addEventListener("change", () => {
    if (!fromField.value || !toField.value) return;
    const [from, to] = [fromField.value, toField.value].map(fromAxis);
    show([from, counted ? to : to + DAY_LESS_A_TICK]);
  });
  control.querySelector("button").addEventListener("click", () => show(whole));
  show(whole);
} else {
  unpacked.then(drawAll);
}

let folded = [], printing = false;
addEventListener("beforeprint", () => {
  printing = true;
  folded = [...document.querySelectorAll("details:not([open], [data-period])")];
  for (const details of folded) details.open = true;
  for (const element of plots) draw(element, PRINT_WIDTH);
});
addEventListener("afterprint", () => {
  printing = false;
  for (const details of folded) details.open = false;
  drawAll();
});
