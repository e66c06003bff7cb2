// The large answer at the top. It is green only for the last thing that was done.
import { make, timeIn } from "./text.js";

const GREEN_FOR_MILLISECONDS = 10000;
const BUZZ = { admitted: [90], already_in: [200, 100, 200], wrong_date: [200, 100, 200] };
const BUZZ_FOR_NO = [600];
const WORDS = {
  ready: ["", "Ready", "Scan a pass, type its code, or search for a name."],
  checking: ["", "Checking…", "Wait for the answer."],
  admitted: ["✓", "Admitted", ""],
  already_in: ["!", "Already in", "Their whole party is in, some by count."],
  wrong_date: ["!", "Wrong date", ""],
  void: ["✕", "Void", "This seat was refunded or cancelled."],
  unknown: ["✕", "Unknown pass", "Try searching for their name."],
  cannot_check: ["?", "Cannot check", "There is no signal, and this phone’s list does not have that pass."],
  undone: ["", "Undone", "That admission is taken back."],
  not_done: ["!", "Not done", ""],
};

const panel = document.getElementById("answer");
let fading = null;

export function show({ result, name, chosen, arrival, rightDate, detail }, zone) {
  const [sign, title, usual] = WORDS[result];
  const since = arrival?.at && zone ? ` at ${timeIn(zone, arrival.at)}` : "";
  const more = detail ?? (arrival ? `Let in by ${arrival.by}` : rightDate ? `It is for ${rightDate}` : usual);
  panel.replaceChildren(make("div", { class: `answer ${result}`, "data-result": result },
    make("strong", {}, sign && make("span", { "aria-hidden": "true" }, `${sign} `), title, since),
    name && make("bdi", {}, [name, ...(chosen ?? [])].join(" · ")),
    make("small", {}, more)));
  clearTimeout(fading);
  if (result === "admitted") fading = setTimeout(clearGreen, GREEN_FOR_MILLISECONDS);
  if (sign && navigator.userActivation?.hasBeenActive) navigator.vibrate?.(BUZZ[result] ?? BUZZ_FOR_NO);
}

function clearGreen() {
  if (panel.querySelector(".admitted")) show({ result: "ready" });
  for (const toast of document.querySelectorAll(".toasts > .good")) toast.remove();
}

show({ result: "ready" });
document.addEventListener("input", clearGreen);
document.addEventListener("click", (event) => event.target.closest("button, a, summary, input") && clearGreen());
addEventListener("pagehide", clearGreen);
