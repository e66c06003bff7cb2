// On staff's other pages: send the scans that still wait, and forget the lists of classes that are over.
import { sendWaiting } from "./shop.js";
import { keptLists } from "./store.js";

const RETRY_MILLISECONDS = 5000;

const send = () => sendWaiting().catch(() => setTimeout(send, RETRY_MILLISECONDS));
keptLists();
send();
