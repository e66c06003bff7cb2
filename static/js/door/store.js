// What the phone keeps: a list for each date that was opened, and the actions that wait to be sent.
// Those name nobody, so they outlast the lists and a sign-out, and none is ever dropped.
import { createStore, del, get, keys, set, update } from "../../vendor/idb-keyval.js";

export const PAGES = "door"; // the cache that worker.js reads
const WAITING = "waiting";
const store = createStore("door", "kept");
const keyOf = (ref) => `list ${ref}`;

// A list's times are the shop's, and a phone's clock may be wrong.
export const shopTime = (list, phoneTime = Date.now()) => phoneTime + list.clockBehind;
export const isOver = (list) => shopTime(list) >= list.forgetAt;

// A class that is over can still be opened, but its list lasts only as long as the page.
const unkept = new Map();

export async function listOf(ref) {
  const list = unkept.get(ref) ?? (await get(keyOf(ref), store));
  if (!list || unkept.has(ref) || !isOver(list)) return list;
  await forgetList(ref);
}

export async function keepList(list) {
  unkept.delete(list.ref);
  if (!isOver(list)) return set(keyOf(list.ref), list, store);
  await forgetList(list.ref);
  unkept.set(list.ref, list);
}

export function forgetList(ref) {
  unkept.delete(ref);
  return del(keyOf(ref), store);
}

async function keptRefs() {
  return (await keys(store)).filter((key) => key !== WAITING).map((key) => key.split(" ")[1]);
}

// Reading them also forgets those that are over.
export async function keptLists() {
  return (await Promise.all((await keptRefs()).map(listOf))).filter(Boolean);
}

export async function replaceParties(ref, parties) {
  const list = await listOf(ref);
  if (!list || !parties.length) return;
  const byId = new Map([...list.parties, ...parties].map((party) => [party.id, party]));
  await keepList({ ...list, parties: [...byId.values()], version: null });
}

export const waitingActions = async () => (await get(WAITING, store)) ?? [];
export const addWaiting = (action) => update(WAITING, (all = []) => [...all, action], store);
export const removeWaiting = (sent) => update(WAITING, (all = []) => all.filter(({ id }) => !sent.some((each) => each.id === id)), store);

export async function forgetAll() {
  await Promise.all((await keptRefs()).map(forgetList));
  await globalThis.caches?.delete(PAGES);
  await (await navigator.serviceWorker?.getRegistration("/door"))?.unregister();
}
