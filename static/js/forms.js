// What every form needs of a browser: a second tap, Back and a reload do nothing new.

const BETWEEN_SENDS = 4000;
const REST = 1000;

// A double click sends a form once. The wait ends by itself, since a download leaves the page as it is.
const sentAt = new WeakMap();
addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const button = event.submitter ?? event.target;
  const question = event.target.dataset.confirm;
  if (event.timeStamp - sentAt.get(button) < BETWEEN_SENDS || (question && !confirm(question))) event.preventDefault();
  else sentAt.set(button, event.timeStamp);
});

// After Back, the browser fills a form in again, so it must count as the form that was sent. One
// without autocomplete comes back empty, and is a new one.
// Replacing the history's entry also makes a reload ask for the page, and not send a form again.
const onces = document.querySelectorAll("form:not([autocomplete=off]) [name=once]");
const isBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
if (isBack && history.state?.once) for (const field of onces) field.value = history.state.once;
history.replaceState({ ...history.state, once: onces[0]?.value }, "", location.href);

// Phones give a problem no focus by themselves.
document.querySelector("[autofocus]:is([aria-describedby], [role=alert])")?.scrollIntoView({ block: "center" });

// A button that has just moved under the finger ignores taps for a moment.
const wakers = new WeakMap();
function rest(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(wakers.get(button));
  wakers.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), REST));
}
document.addEventListener("rest", (event) => rest(event.target));

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.hasAttribute("aria-disabled")) {
    event.preventDefault();
    event.stopImmediatePropagation();
    button.dispatchEvent(new MouseEvent("tap-at-rest", event));
  } else if (event.detail && button?.form?.getAttribute("method") === "post") { // `form.method` can be a field
    const mayRepeat = button.hasAttribute("data-in-place") && button.id;
    sessionStorage.setItem("tapped", JSON.stringify({ x: event.clientX, y: event.clientY, mayRepeat }));
  } else {
    sessionStorage.removeItem("tapped");
  }
}, true);

function restWhereTapped() {
  const tap = JSON.parse(sessionStorage.getItem("tapped"));
  sessionStorage.removeItem("tapped");
  const button = tap && document.elementFromPoint(tap.x, tap.y)?.closest("button");
  if (button && button.id !== tap.mayRepeat) rest(button);
}
restWhereTapped();
document.addEventListener("changed-in-place", restWhereTapped);

// A list that refreshes by itself can move any of its buttons.
const meaningOf = (button) => [button.form?.getAttribute("action"), button.value, button.textContent, button.getBoundingClientRect().top].join();
let meanings = new Set();
function noteMeanings() {
  meanings = new Set([...document.querySelectorAll("button")].map(meaningOf));
}
function restWhatChanged() {
  for (const button of document.querySelectorAll("button")) if (!meanings.has(meaningOf(button))) rest(button);
}
document.addEventListener("htmx:beforeSwap", noteMeanings);
document.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.requestConfig.verb === "post") restWhereTapped();
  else if (detail.requestConfig.elt.matches("#results, #order")) restWhatChanged();
});
document.addEventListener("before-redraw", noteMeanings);
document.addEventListener("after-redraw", restWhatChanged);
