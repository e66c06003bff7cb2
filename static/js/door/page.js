// Redraws a date's page from what the phone has stored.
import { digestOf } from "./codes.js";
import { draw } from "./list.js";
import { partiesOf } from "./party.js";
import * as store from "./store.js";
import { counted, make, matches, timeIn } from "./text.js";

const byId = (id) => document.getElementById(id);
// The service worker shows this page for any door URL, so there may be no ref.
export const ref = location.pathname.match(/^\/door\/([^/]+)$/)?.[1];
export const isStandIn = "standIn" in byId("date").dataset;
export const state = { isOnline: !isStandIn, list: null, parties: [], found: null, foundByShop: [] };

// Buttons that move are disabled for a moment, unless a search moved them.
export async function redraw({ rests = true } = {}) {
  const search = byId("search").value.trim();
  const [list, waiting, digest] = await Promise.all([store.listOf(ref), store.waitingActions(), search && digestOf(ref, search)]);
  const others = list || state.isOnline ? [] : await store.keptLists();
  const hadList = Boolean(state.list);
  state.list = list;
  state.parties = list ? partiesOf(list, waiting) : [];
  state.found = search ? find(search, digest) : null;
  document.dispatchEvent(new Event("before-redraw"));
  showSignal(list, waiting);
  showKept(others, !list && !state.isOnline);
  if (list) showDate(list);
  else byId("results").replaceChildren();
  if (rests && hadList) document.dispatchEvent(new Event("after-redraw"));
}

// Matches from the shop arrive later, so they go below the phone's own.
function find(search, digest) {
  const textsOf = (party) => [party.buyer, party.id, party.number, ...party.seats.map((seat) => seat.name)];
  const own = state.parties.filter((party) => matches(search, textsOf(party)) || party.seats.some((seat) => seat.digests.includes(digest)));
  const byShop = new Set(state.foundByShop);
  return [...new Set([...own, ...state.parties.filter((party) => byShop.has(party.id))])];
}

function showDate(list) {
  const now = store.shopTime(list);
  document.querySelector("h1").replaceChildren(`${list.title} `, make("small", { class: "quiet" }, list.when));
  byId("cancelled").hidden = !list.isCancelled;
  byId("not-today").hidden = list.isCancelled || (list.today[0] <= now && now < list.today[1]);
  byId("walk-in").hidden = list.isCancelled || now >= list.endsAt;
  byId("walk-in").href = `/door/${ref}/walk-in`;
  draw(list, state.parties, state.found);
}

function showSignal(list, waiting) {
  const scans = waiting.reduce((total, action) => total + (action.seats?.length ?? 1), 0);
  const minutes = list && Math.max(0, Math.floor((Date.now() - list.heardAt) / 60000));
  const age = list && `The list is from ${timeIn(list.zone, store.shopTime(list, list.heardAt))}, ${minutes ? counted(minutes, "minute") : "under a minute"} old.`;
  const words = ["Offline.", age, `${counted(scans, "scan")} waiting.`].filter(Boolean).join(" ");
  if (byId("offline").textContent !== words) byId("offline").textContent = words;
  byId("offline").hidden = state.isOnline;
  byId("online").hidden = !state.isOnline;
}

function showKept(lists, isLost) {
  byId("date").hidden = isLost;
  byId("lost").hidden = !isLost;
  if (isLost) document.querySelector("h1").textContent = "The door";
  const link = (list) => make("a", { class: "card date", href: `/door/${list.ref}` }, make("strong", {}, list.title), make("span", { class: "quiet" }, list.when));
  Idiomorph.morph(byId("kept"), make("div", {}, lists.map(link)).innerHTML, { morphStyle: "innerHTML" });
}
