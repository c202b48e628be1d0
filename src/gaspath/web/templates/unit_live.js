// A unit's forms, and the reloading that keeps its page live. A reload keeps the zoom, the place and the focus.
const live = document.getElementById("live"), contact = document.getElementById("contact"), newer = document.getElementById("newer");
const loaded = JSON.parse(live.dataset.state), IDLE_MS = 120_000;
let touched = Date.now();
for (const kind of ["pointerdown", "keydown", "wheel"]) addEventListener(kind, () => (touched = Date.now()), { passive: true });

function reload(form) {
  const place = form?.id || (form && form.closest("dialog").id);
  sessionStorage.setItem(location.pathname, JSON.stringify({ period: period === whole ? null : period, place }));
  location.reload();
  return new Promise(() => {}); // a form stays busy until the page has gone
}

function focusOn(id) {
  const target = document.getElementById(id);
  (target?.querySelector("[name=note]:not(dialog *)") ?? document.querySelector(`[data-opens="${CSS.escape(id)}"]`))?.focus();
}

const kept = JSON.parse(sessionStorage.getItem(location.pathname));
sessionStorage.removeItem(location.pathname);
if (kept?.period && extents.length) show(kept.period);
if (kept?.place) focusOn(kept.place);
else if (!kept && location.hash.startsWith("#review-")) {
  addEventListener("load", () => {
    const id = decodeURIComponent(location.hash.slice(1));
    document.getElementById(id)?.scrollIntoView({ block: "center" });
    focusOn(id);
  });
}

const isWriting = () =>
  document.querySelector("dialog[open], [aria-busy], .dismissal:not([hidden])") ||
  [...document.querySelectorAll(".review [name=note]")].some((field) => field.value);

function take(state) {
  // The verdict already says why a unit is silent.
  contact.textContent = document.querySelector("main .verdict:not(p)").textContent.includes(state.contact) ? "" : state.contact;
  const isNews = state.news !== loaded.news, hasFigures = state.figures !== loaded.figures;
  newer.hidden = !(isNews || hasFigures);
  if (!isWriting() && (isNews || (hasFigures && Date.now() - touched > IDLE_MS))) reload();
}

take(loaded);
newer.addEventListener("click", () => reload());
postForms(reload);
repeat(async () => {
  const reply = await ask(live.dataset.address);
  if (reply) take(await reply.json());
}, document.querySelector("#behind, #cause") ? 0.5 : 3);

// A period that has been zoomed to is offered in the forms.
addEventListener("click", ({ target }) => {
  if (target.dataset.opens) {
    const dialog = document.getElementById(target.dataset.opens), { start, end } = dialog.querySelector("form").elements;
    const minute = (ms) => new Date(60e3 * Math.round(ms / 60e3)).toISOString().slice(0, 16);
    if (start && period !== whole) [start.value, end.value] = period.map(minute);
    dialog.showModal();
  } else if ("close" in target.dataset) {
    target.closest("dialog").close();
  } else if ("dismiss" in target.dataset) {
    const row = target.form.querySelector(".dismissal");
    row.hidden = !row.hidden;
    target.ariaExpanded = String(!row.hidden);
    target.form.elements.reason.focus();
  }
});

// A field with data-when="name=value" shows only for that choice.
addEventListener("change", ({ target }) => {
  for (const field of target.form?.querySelectorAll(`[data-when^="${target.name}="]`) ?? []) {
    field.hidden = field.dataset.when !== `${target.name}=${target.value}`;
  }
});
