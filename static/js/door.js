// Scans, typed codes and the list's buttons all go the same way. Only the server's answer is green.
import QrScanner from "../vendor/qr-scanner.min.js";

const TRIES = 4;
const TIMEOUT_MILLISECONDS = 4000;
// A pass must be out of sight this long before it counts as a new scan.
const OUT_OF_SIGHT_MILLISECONDS = 2500;
const BUZZ = { admitted: [90], already_in: [200, 100, 200], wrong_date: [200, 100, 200] };
const BUZZ_FOR_NO = [600];

const panel = document.getElementById("answer");
const typed = document.getElementById("typed");
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const showTemplate = (id) => panel.replaceChildren(document.getElementById(id).content.cloneNode(true));

// Until it is answered, a request keeps its id, so trying again cannot count as a second arrival.
const unanswered = new Map();
let queue = Promise.resolve();
let waiting = 0;

function admit(fields) {
  const key = JSON.stringify(fields);
  if (!unanswered.has(key)) unanswered.set(key, crypto.getRandomValues(new Uint32Array(3)).join("-"));
  const body = new URLSearchParams({ ...fields, scan_id: unanswered.get(key), csrf_token: typed.csrf_token.value });
  showTemplate("checking");
  waiting += 1;
  queue = queue.then(async () => {
    const answer = await ask(body);
    waiting -= 1;
    if (answer) unanswered.delete(key);
    // With another request behind it, this answer could be taken for that one's.
    if (!waiting || answer?.dataset.result !== "admitted") show(answer, fields);
    document.dispatchEvent(new Event("refresh-results"));
  });
}

async function ask(body) {
  for (let attempt = 0; attempt < TRIES; attempt += 1) {
    await pause(attempt * 400);
    try {
      const response = await fetch(location.pathname, {
        method: "POST", body, headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
      });
      if (response.status === 400 || response.status === 401) location.reload(); // to sign in again
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      // A captive portal also answers 200.
      const answer = response.ok && page.querySelector(".answer[data-result]");
      if (answer) return answer;
    } catch {
      // No signal: go round again.
    }
  }
  return null;
}

function show(answer, fields) {
  if (answer) {
    panel.replaceChildren(answer);
  } else {
    showTemplate("no-answer");
    panel.querySelector("button").addEventListener("click", () => admit(fields));
  }
  if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.(BUZZ[answer?.dataset.result] ?? BUZZ_FOR_NO);
}

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-admit]")) return;
  event.preventDefault();
  const { csrf_token: _, ...fields } = Object.fromEntries(new FormData(event.target, event.submitter));
  admit(fields);
  if (event.target === typed) typed.reset();
});

// A handheld scanner is a keyboard, and types wherever the focus happens to be.
document.addEventListener("keydown", (event) => {
  const isCharacter = /^\S$/.test(event.key) && !event.ctrlKey && !event.metaKey;
  if (isCharacter && !event.target.matches("input")) typed.code.focus();
});

const lastSeen = new Map();

function onCodeInView({ data: code }) {
  const isNew = Date.now() - (lastSeen.get(code) ?? 0) > OUT_OF_SIGHT_MILLISECONDS;
  if (isNew && waiting) return;
  lastSeen.set(code, Date.now());
  if (isNew) admit({ code });
}

const viewfinder = document.getElementById("viewfinder");
const cameraButton = document.getElementById("camera");
let scanner = null;

cameraButton.hidden = false;
cameraButton.addEventListener("click", async () => {
  viewfinder.hidden = !viewfinder.hidden;
  scanner ??= new QrScanner(viewfinder.querySelector("video"), onCodeInView, { maxScansPerSecond: 8, onDecodeError() {} });
  try {
    await (viewfinder.hidden ? scanner.stop() : scanner.start());
    document.getElementById("no-camera").hidden = true;
  } catch {
    viewfinder.hidden = true;
    document.getElementById("no-camera").hidden = false;
  }
  cameraButton.textContent = viewfinder.hidden ? "Start the camera" : "Stop the camera";
});
