// A double click sends a form once. The wait ends by itself, since a download leaves the page as it is.

const WAIT_MILLISECONDS = 4000;
const sentAt = new WeakMap();

addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const button = event.submitter ?? event.target;
  if (event.timeStamp - sentAt.get(button) < WAIT_MILLISECONDS) event.preventDefault();
  else sentAt.set(button, event.timeStamp);
});
