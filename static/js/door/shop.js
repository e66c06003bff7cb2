// Calls to the shop. Whatever is not the shop's own answer counts as no signal.
import * as store from "./store.js";

const PATIENT_MILLISECONDS = 15000;
const ACTIONS_AT_ONCE = 50;

export class Refusal extends Error {}

// A captive portal or a proxy answers too.
const isFromTheShop = (response) => response.headers.has("X-Request-Id");

async function call(ref, path, { body, headers, wait = PATIENT_MILLISECONDS }) {
  const response = await fetch(`/door/${ref}/${path}`, {
    method: body ? "POST" : "GET",
    body: JSON.stringify(body),
    headers: {
      "Content-Type": "application/json",
      "HX-Request": "true", // so that the shop answers a stale sign-in as it does to htmx
      "X-CSRFToken": document.querySelector("[name=csrf_token]").value,
      ...headers,
    },
    signal: AbortSignal.timeout(wait),
  });
  if (!isFromTheShop(response)) throw new Error("That was not the shop.");
  if (response.headers.has("HX-Redirect")) location.assign(response.headers.get("HX-Redirect"));
  if (response.headers.has("HX-Refresh")) location.reload();
  if (response.status === 304) return { response };
  const json = await response.json();
  if ([404, 422].includes(response.status)) throw new Refusal(json.message);
  if (!response.ok) throw new Error(json.message);
  return { response, json };
}

// A list that was requested before a scan's answer arrived would undo that answer, so it is
// dropped.
let answersHeard = 0;

export async function tell(ref, path, body, wait) {
  const { json } = await call(ref, path, { body, wait });
  answersHeard += 1;
  await store.replaceParties(ref, json.parties);
  return json.answer;
}

export async function sendWaiting(wait) {
  for (let all; (all = await store.waitingActions()).length; ) {
    const { ref } = all[0];
    const some = all.filter((each) => each.ref === ref).slice(0, ACTIONS_AT_ONCE);
    await tell(ref, "sync", { actions: some.map((each) => ({ ...each, age: Date.now() - each.at })) }, wait);
    await store.removeWaiting(some);
  }
}

export async function fetchList(ref) {
  const heardBefore = answersHeard;
  const kept = await store.listOf(ref);
  const headers = kept?.version && { "If-None-Match": kept.version };
  const { response, json } = await call(ref, "list", { headers }).catch(async (error) => {
    if (error instanceof Refusal) await store.forgetList(ref); // the date has been deleted
    throw error;
  });
  const clockBehind = response.headers.get("Shop-Time") - Date.now();
  if (answersHeard !== heardBefore) return;
  // An unchanged list is written again only now and then, to note its age.
  if (json || Date.now() - kept.heardAt > 20000) {
    await store.keepList({ ...(json ?? kept), version: response.headers.get("ETag"), heardAt: Date.now(), clockBehind });
  }
}

export async function search(ref, text) {
  return (await call(ref, "search", { body: { text } })).json.found;
}

// The timeout is short, or the service worker would show the cached page again.
export async function hasThisPage() {
  const response = await fetch(location.href, { method: "HEAD", signal: AbortSignal.timeout(3000) });
  return isFromTheShop(response) && response.status < 500;
}
