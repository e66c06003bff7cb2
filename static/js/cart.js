// The cart changes in place, and what is typed goes to the shop as it is typed. Requests go one at
// a time, so none is dropped and none overtakes another.

const PAUSE_IN_TYPING = 300;
const PATIENCE = 20000;

const cartForm = () => document.getElementById("checkout");
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);

// What has been typed and not yet sent, by field. It outlasts a reload, until the cart is paid for.
const store = `typed after ${cartForm()?.elements.after.value}`;
const unsent = new Map(JSON.parse(sessionStorage.getItem(store)));
const remember = () => sessionStorage.setItem(store, JSON.stringify([...unsent]));

let queue = Promise.resolve();
let waiting = 0;
function inTurn(step) {
  waiting += 1;
  queue = queue.then(step).finally(() => { waiting -= 1; });
}

async function send(button) {
  const form = cartForm();
  if (!form) return;
  const sent = new Map(unsent);
  if (!button) sent.delete("code"); // it counts only with a button
  const body = new URLSearchParams(new FormData(form, button));
  body.set("changed", [...sent.keys()].join(" "));
  if (!sent.has("code")) body.delete("code");
  try {
    const response = await fetch(button?.formAction ?? form.dataset.typed, {
      method: "POST",
      body,
      keepalive: !button,
      signal: AbortSignal.timeout(PATIENCE),
    });
    if (response.status === 400 || response.status === 409) location.reload(); // the page is stale
    if (response.status === 503 && button) return sendWhole(button); // that page tries again by itself
    const page = button && new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok || (page && !page.getElementById("cart-link"))) throw new Error("No cart came back.");
    for (const [id, value] of sent) if (unsent.get(id) === value) unsent.delete(id);
    remember();
    if (page) show(page);
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  }
}

function show(page) {
  const isBeingTyped = (name, field) => ["value", "checked", "selected"].includes(name) && unsent.has((field.closest("select") ?? field).id);
  const isOpened = (name, element) => name === "open" && element.open;
  for (const id of ["main", "cart-link"]) {
    Idiomorph.morph(document.getElementById(id), page.getElementById(id), {
      ignoreActiveValue: document.activeElement.matches("input, textarea"),
      callbacks: { beforeAttributeUpdated: (name, field) => !isBeingTyped(name, field) && !isOpened(name, field) },
    });
  }
  document.dispatchEvent(new Event("changed-in-place"));
  document.querySelector("main > [role=alert]:not([hidden])")?.scrollIntoView({ block: "nearest" });
}

const isAllSent = () => [...unsent.keys()].every((id) => id === "code");
const changesPrice = (id) => document.getElementById(id)?.matches("[data-reprices]");
const buttonIfNeeded = () => ([...unsent.keys()].some(changesPrice) ? document.getElementById("reprice") : undefined);
const sendTyping = () => inTurn(() => isAllSent() || send(buttonIfNeeded()));

let pause;
document.addEventListener("input", ({ target }) => {
  if (target.form !== cartForm()) return;
  unsent.set(target.id, valueOf(target));
  remember();
  clearTimeout(pause);
  pause = setTimeout(sendTyping, changesPrice(target.id) ? 0 : PAUSE_IN_TYPING);
});
addEventListener("online", sendTyping);
addEventListener("pagehide", () => isAllSent() || send());
addEventListener("pageshow", (event) => event.persisted && location.reload());

let isSendingWhole = false;
function sendWhole(button) {
  isSendingWhole = true;
  cartForm()?.requestSubmit(button?.isConnected ? button : null);
  isSendingWhole = false;
}

document.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (event.target !== cartForm()) return;
  const isInPlace = button?.hasAttribute("data-in-place");
  if (isSendingWhole || (!isInPlace && !waiting && navigator.onLine)) {
    unsent.clear(); // the form has it all
    remember();
    return;
  }
  event.preventDefault();
  if (isInPlace) {
    // The button is looked up again, since an earlier response may have changed its value.
    inTurn(() => {
      const current = document.getElementById(button.id);
      return current?.disabled === false && send(current);
    });
  } else if (navigator.onLine) {
    inTurn(() => setTimeout(sendWhole, 0, button));
  } else {
    document.getElementById("offline").hidden = false;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.id === "code") {
    event.preventDefault();
    document.getElementById("apply-code").click();
  }
});

for (const [id, value] of unsent) {
  const field = document.getElementById(id);
  if (field) field[field.type === "checkbox" ? "checked" : "value"] = value;
}
sendTyping();
