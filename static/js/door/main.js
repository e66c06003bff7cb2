// A date's page. The shop answers each scan if it can in time, and otherwise the phone does.
import { offerCamera } from "./camera.js";
import { codeIn, digestOf, looksLikeBarcode, typedIn } from "./codes.js";
import { isStandIn, redraw, ref, state } from "./page.js";
import { show } from "./panel.js";
import { answerToCode, answerToTap } from "./party.js";
import * as shop from "./shop.js";
import * as store from "./store.js";

const GUEST_WAITS_MILLISECONDS = 2500;
const REFRESH_MILLISECONDS = 3000;
const SEARCH_MILLISECONDS = 200;

const [codeBox, searchBox] = ["code", "search"].map((id) => document.getElementById(id));
const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

let turn = Promise.resolve();
let inLine = 0;

function inTurn(work) {
  show({ result: "checking" });
  inLine += 1;
  turn = turn.then(async () => {
    const answer = await work().catch((error) => ({ result: "not_done", detail: error.message }));
    await redraw().catch(reportError);
    inLine -= 1;
    // With another behind it, green could be taken for that one's.
    if (!inLine || answer.result !== "admitted") show(answer, state.list?.zone);
  });
  return turn;
}

// The phone's answer has the id of the question, which the shop may have heard all the same.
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

// Until it has an answer a code keeps its id, so a second try is no second arrival.
const unanswered = new Map();

function scan(code) {
  return inTurn(async () => {
    const id = unanswered.get(code) ?? newId();
    const answer = await decide("scan", { id, code: code.slice(0, 2000) }, async () => answerToCode(state.parties, await digestOf(ref, code)));
    if (answer.result === "cannot_check") unanswered.set(code, id);
    else unanswered.delete(code);
    return answer;
  });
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

const pressed = new Set();
document.getElementById("results").addEventListener("click", async (event) => {
  const button = event.target.closest("button[value]");
  if (!button || pressed.has(button.id)) return;
  const [id, action] = [button.id, JSON.parse(button.value)];
  pressed.add(id);
  await (action.undoes ? undo(action) : admit(action));
  document.getElementById(id)?.dispatchEvent(new Event("rest", { bubbles: true }));
  pressed.delete(id);
});

async function isKnown(code) {
  const digest = await digestOf(ref, code);
  return state.parties.some((party) => [...party.seats, ...party.void].some((seat) => seat.digests.includes(digest)));
}

// A handheld scanner is a keyboard, and types wherever the focus happens to be.
document.addEventListener("keydown", (event) => {
  const isCharacter = /^\S$/.test(event.key) && !event.ctrlKey && !event.metaKey;
  if (isCharacter && !event.target.matches("input")) codeBox.focus();
});

document.getElementById("date").addEventListener("submit", async (event) => {
  event.preventDefault();
  const box = event.target.querySelector("input:not([type=hidden])");
  const typed = typedIn(box);
  if (box === codeBox) box.value = "";
  let code = await codeIn(typed, isKnown);
  if (box === codeBox) code ??= typed.whole;
  if (box === searchBox && !code) {
    await redraw({ rests: false });
    if (!state.found?.length) code = [typed.last, typed.whole].find(looksLikeBarcode);
  }
  if (code) scan(code);
  if (box === searchBox) {
    if (code) searchFor("");
  } else if (box !== codeBox) {
    if (code) box.value = typed.last === code ? typed.before : typed.whole.replace(code, "");
    else rename(event.target, typed.whole);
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
  state.foundByShop = [];
  redraw({ rests: false });
  clearTimeout(searching);
  if (!text.trim() || !state.isOnline) return;
  searching = setTimeout(async () => {
    const found = await shop.search(ref, text).catch(() => []);
    if (searchBox.value !== text) return;
    state.foundByShop = found;
    redraw({ rests: false });
  }, SEARCH_MILLISECONDS);
}
searchBox.addEventListener("input", () => searchFor(searchBox.value));

// All that this page has loaded, and what it loads only for the camera.
async function prepareForNoSignal() {
  await document.fonts.ready;
  const loaded = performance.getEntriesByType("resource").map(({ name }) => new URL(name).pathname).filter((path) => path.startsWith("/static/"));
  const more = ["/door/app/offline", "/static/icon.svg", "/static/door/app.webmanifest", "/static/vendor/qr-scanner-worker.min.js"];
  await (await caches.open(store.PAGES)).addAll([...new Set([...loaded, ...more])]);
  await navigator.serviceWorker.register("/door/app/worker.js", { scope: "/door" });
  await navigator.serviceWorker.ready;
}

let isPrepared = isStandIn;
async function refresh() {
  try {
    await shop.sendWaiting();
    if (!ref) return;
    await shop.fetchList(ref);
    state.isOnline = true;
  } catch (error) {
    state.isOnline = false;
    if (error instanceof shop.Refusal) await store.forgetList(ref); // the date has been deleted
  } finally {
    await redraw();
  }
  if (!state.isOnline) return;
  if (!isPrepared && navigator.serviceWorker) isPrepared = await prepareForNoSignal().then(() => true, () => false);
  const isKept = isPrepared && state.list && store.shopTime(state.list) < state.list.forgetAt;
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
  await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
}
