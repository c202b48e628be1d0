// What all served pages do: post their forms without losing what was typed, and ask the server for news.
const nameField = document.getElementById("by");
if (nameField) {
  nameField.value = localStorage.getItem("name") ?? "";
  nameField.addEventListener("input", () => localStorage.setItem("name", nameField.value));
}

function postForms(done) {
  addEventListener("submit", async (event) => {
    const form = event.target, button = event.submitter;
    if (form.method !== "post" || button?.formMethod === "dialog") return;
    event.preventDefault();
    if (form.ariaBusy) return;
    const body = new URLSearchParams(new FormData(form, button)), error = form.querySelector(".error");
    body.set("by", nameField?.value ?? "");
    [form.ariaBusy, error.textContent] = ["true", ""];
    try {
      // `form.action` would be the button of that name.
      const reply = await fetch(new URL(form.getAttribute("action"), location.origin), { method: "POST", body, headers: { Accept: "application/json" } });
      if (reply.ok) return await done(form);
      error.textContent = reply.status === 413 ? "That is too long." : (await reply.json()).error;
    } catch {
      error.textContent = "The server did not answer, so this may not have been saved.";
    } finally {
      form.ariaBusy = null;
    }
  });
}

// The reply, or null; and a warning on the page for as long as there is none.
async function ask(address) {
  const reply = await fetch(new URL(address, location.origin), { signal: AbortSignal.timeout(20_000) }).catch(() => null);
  document.getElementById("lost").hidden = Boolean(reply?.ok);
  return reply?.ok ? reply : null;
}

async function repeat(job, seconds) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    if (!document.hidden) await job().catch(console.error);
  }
}
