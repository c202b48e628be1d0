// A long history is sent as evenly spaced rows. On zoom, the period's own report is fetched, and lends its series.
const SETTLE_MS = 250;

function* packedTraces(elements, specOf) {
  for (const element of elements) {
    for (const [place, trace] of specOf(element).data.entries()) {
      if ("series" in trace) yield [`${element.getAttribute("aria-label")}|${place}|${trace.name}`, trace];
    }
  }
}

async function detailOf(address, [from, to]) {
  const reply = await ask(`${address}?${new URLSearchParams({ from, to })}`), found = new Map();
  if (reply?.status !== 200) return found;
  const report = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fine = await unpack(JSON.parse(report.getElementById("series").textContent));
  // Only series over the rows themselves are taken: the period's forecasts are not the whole history's.
  const times = fine.reduce((a, b) => (b.start[0] < a.start[0] ? b : a), fine[0])?.start;
  const specOf = (element) => JSON.parse(element.nextElementSibling.textContent);
  for (const [key, trace] of packedTraces(report.querySelectorAll(".plot"), specOf)) {
    if (fine[trace.series].start === times) found.set(key, fine[trace.series]);
  }
  return found;
}

async function followZoom(address) {
  const coarse = [...(await unpacked)];
  const take = async () => {
    const view = period;
    series = coarse;
    delete document.body.dataset.detail;
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    if (view !== period || view === whole) return;
    const fine = await detailOf(address, view);
    if (view !== period) return;
    series = [...coarse];
    for (const [key, trace] of packedTraces(plots, (element) => element.spec)) series[trace.series] = fine.get(key) ?? series[trace.series];
    for (const element of plots) element.shown &&= "out of date";
    await drawAll();
    document.body.dataset.detail = "shown";
  };
  addEventListener("period", take);
  take();
}
