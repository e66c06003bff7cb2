// A date's page. The shop answers each scan if it can in time, and otherwise the phone does.
import { offerCamera } from "./camera.js";
import { digestOf, listenForScanner } from "./codes.js";
import { isStandIn, redraw, ref, state } from "./page.js";
import { show } from "./panel.js";
import { answerToCode, answerToTap } from "./party.js";
import * as shop from "./shop.js";
import * as store from "./store.js";

const GUEST_WAITS_MILLISECONDS = 2500;
const REFRESH_MILLISECONDS = 3000;
const SEARCH_MILLISECONDS = 150;
const REFUSAL_STAYS_MILLISECONDS = 1500;
const FINGER_PIXELS = 30;
const STAND_IN = "/door/app/offline";

const [codeBox, searchBox] = ["code", "search"].map((id) => document.getElementById(id));
const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

let turn = Promise.resolve();
let inLine = 0;
let refusalStaysUntil = 0;
let lastTap = null;

function inTurn(work) {
  if (performance.now() > refusalStaysUntil) show({ result: "checking" });
  inLine += 1;
  turn = turn.then(async () => {
    const answer = await work().catch((error) => ({ result: "not_done", detail: error.message }));
    await redraw().catch(reportError);
    await pause(refusalStaysUntil - performance.now());
    inLine -= 1;
    const isRefusal = !["admitted", "undone"].includes(answer.result);
    if (isRefusal) refusalStaysUntil = performance.now() + REFUSAL_STAYS_MILLISECONDS;
    // While another scan is waiting, a green answer could be mistaken for that scan's.
    const chosen = answer.seat && state.parties.flatMap(({ seats }) => seats).find(({ id }) => id === answer.seat)?.chosen;
    show(inLine && !isRefusal ? { result: "checking" } : { ...answer, chosen }, state.list?.zone);
  });
  return turn;
}

// If the shop does not answer in time, the phone decides. Its decision keeps the request's id, so
// it counts once even if the shop did get the request.
async function decide(path, question, byPhone) {
  const at = Date.now();
  if (state.isOnline) {
    try {
      await shop.sendWaiting(GUEST_WAITS_MILLISECONDS);
      return await shop.tell(ref, path, question, GUEST_WAITS_MILLISECONDS);
    } catch (error) {
      if (error instanceof shop.Refusal) throw error;
      state.isOnline = false;
    }
  }
  await redraw();
  const { tap, ...answer } = await byPhone();
  if (!tap) return answer;
  await store.addWaiting({ ...tap, id: question.id, ref, at });
  return { ...answer, detail: "Checked against this phone’s list." };
}

const codesInLine = new Set(); // some scanners fire twice

async function scan(code) {
  if (codesInLine.has(code)) return;
  codesInLine.add(code);
  lastTap = null; // the next tap is a first one, wherever it lands
  const byPhone = async () => answerToCode(state.parties, await digestOf(ref, code));
  await inTurn(() => decide("scan", { id: newId(), code: code.slice(0, 2000) }, byPhone));
  codesInLine.delete(code);
}

function admit({ party, seats }) {
  const byPhone = () => answerToTap(state.parties.find(({ id }) => id === party), seats);
  return inTurn(() => decide("admit", { id: newId(), party, seats }, byPhone));
}

function undo({ party, undoes, name }) {
  return inTurn(async () => {
    await store.addWaiting({ id: newId(), ref, at: Date.now(), party, undoes });
    if (state.isOnline) await shop.sendWaiting(GUEST_WAITS_MILLISECONDS).catch(() => { state.isOnline = false; });
    return { result: "undone", name };
  });
}

const results = document.getElementById("results");
const pressed = new Set();

results.addEventListener("click", async (event) => {
  const button = event.target.closest("button[value]");
  if (!button || pressed.has(button.id)) return;
  const [id, action] = [button.id, JSON.parse(button.value)];
  pressed.add(id);
  lastTap = event;
  await (action.undoes ? undo(action) : admit(action));
  document.getElementById(id)?.dispatchEvent(new Event("rest", { bubbles: true }));
  pressed.delete(id);
});

// Ignore a second tap in the same place. Tell staff of a first tap that forms.js blocked, or they
// would take it as done.
results.addEventListener("tap-at-rest", ({ clientX, clientY }) => {
  const isSecond = lastTap && Math.hypot(clientX - lastTap.clientX, clientY - lastTap.clientY) < FINGER_PIXELS;
  if (!isSecond) inTurn(async () => ({ result: "not_done", detail: "That button had just moved. Tap it again." }));
});

listenForScanner(codeBox, (code, box) => {
  if (box === searchBox) searchFor("");
  scan(code);
});

document.getElementById("date").addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target === codeBox.form) {
    scan(codeBox.value);
    codeBox.value = "";
  } else if (event.target !== searchBox.form) {
    rename(event.target, event.target.elements.name.value);
  }
});

async function rename(form, name) {
  try {
    await shop.tell(ref, "name", { party: form.dataset.party, seat: Number(form.dataset.seat), name }, GUEST_WAITS_MILLISECONDS * 2);
    form.closest("details").open = false;
    if (document.querySelector(".answer.not_done")) show({ result: "ready" });
    await redraw();
  } catch (error) {
    show({ result: "not_done", detail: error instanceof shop.Refusal ? error.message : "A name can be saved only with a signal." });
  }
}

let searching = null;
function searchFor(text) {
  if (searchBox.value !== text) searchBox.value = text;
  clearTimeout(searching);
  searching = setTimeout(async () => {
    state.foundByShop = [];
    redraw({ rests: false });
    const found = text.trim() && state.isOnline ? await shop.search(ref, text).catch(() => []) : [];
    if (searchBox.value !== text || !found.length) return;
    state.foundByShop = found;
    redraw({ rests: false });
  }, SEARCH_MILLISECONDS);
}
searchBox.addEventListener("input", () => searchFor(searchBox.value));

// Cache all that this page has loaded, and the files that it would load for the camera.
async function prepareForNoSignal() {
  await document.fonts.ready;
  const loaded = performance.getEntriesByType("resource").map(({ name }) => new URL(name).pathname).filter((path) => path.startsWith("/static/"));
  const more = [STAND_IN, "/static/door/app.webmanifest", "/static/vendor/qr-scanner-worker.min.js"];
  await (await caches.open(store.PAGES)).addAll([...new Set([...loaded, ...more])]);
  await navigator.serviceWorker.register("/door/app/worker.js", { scope: "/door" });
  await navigator.serviceWorker.ready;
}

let isPrepared = isStandIn;
async function refresh() {
  try {
    await shop.sendWaiting();
    if (!ref) return location.pathname !== STAND_IN && (await shop.hasThisPage()) && location.reload();
    await shop.fetchList(ref);
    state.isOnline = true;
  } catch {
    state.isOnline = false;
  } finally {
    await redraw();
  }
  if (!state.isOnline) return;
  if (!isPrepared && navigator.serviceWorker) isPrepared = await prepareForNoSignal().then(() => true, () => false);
  const isKept = isPrepared && state.list && !store.isOver(state.list);
  document.getElementById("online").textContent = isKept ? "Online, and ready to work with no signal." : "Online. This page needs a signal.";
}

offerCamera({ isBusy: () => inLine > 0, onScan: scan });
addEventListener("offline", () => {
  state.isOnline = false;
  redraw();
});
await store.keptLists();
await redraw();
for (;;) {
  if (!document.hidden) await refresh().catch(reportError);
  await pause(REFRESH_MILLISECONDS);
}
