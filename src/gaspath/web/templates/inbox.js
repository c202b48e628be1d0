// Keeps the inbox up to date in place, so that neither the keyboard's focus nor a search is lost.
const shown = {};

async function refresh() {
  const reply = await ask(location.pathname + location.search);
  if (!reply) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html"), focus = document.activeElement;
  const focused = focus.id || focus.closest("li")?.querySelector("a")?.id;
  for (const id of ["totals", "selections", "items"]) {
    const part = fresh.getElementById(id), markup = part.outerHTML;
    if (markup !== shown[id]) document.getElementById(id).replaceWith(part);
    shown[id] = markup;
  }
  if (!focus.isConnected) document.getElementById(focused)?.focus({ preventScroll: true });
}

postForms(refresh);
repeat(async () => document.querySelector("[aria-busy]") || refresh(), 5);
