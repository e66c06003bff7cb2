// On staff's other pages: send the scans that still wait, and forget the lists of classes that are over.
import { sendWaiting } from "./shop.js";
import { keptLists } from "./store.js";

const RETRY_MILLISECONDS = 5000;

const send = () => sendWaiting().catch(() => setTimeout(send, RETRY_MILLISECONDS));
keptLists();
send();

// worker.js sends a message when it could not send a form.
navigator.serviceWorker?.addEventListener("message", () => {
  const notice = document.getElementById("offline");
  notice.textContent = "The shop did not answer, so that may not be done. Find a signal, and press the same button again. It will count once.";
  notice.hidden = false;
  notice.scrollIntoView();
});
