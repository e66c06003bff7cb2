// Pass codes: their digests, and finding one in whichever box a handheld scanner typed it.

// A scanner's keys come closer together than this.
const BURST_MILLISECONDS = 200;
const ENDS_IN_OUR_CODE = /([2-9A-HJKMNP-TV-Z]{4}-){2}[2-9A-HJKMNP-TV-Z]{4}$/i;

// As services/classes/door_list.py makes it. Browsers have no digests without https.
export async function digestOf(ref, code) {
  if (!crypto.subtle) return null;
  const bare = code.normalize("NFKC").replace(/[^\p{L}\p{N}]/gu, "").toUpperCase();
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${ref} ${bare}`)));
  return [...bytes.slice(0, 12)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

let burst = {};
document.addEventListener("beforeinput", ({ target: box, data, timeStamp }) => {
  if (!data) return;
  if (box !== burst.box || timeStamp - burst.at > BURST_MILLISECONDS) burst = { box, before: box.value, text: "" };
  Object.assign(burst, { text: burst.text + data, at: timeStamp });
});

// What is in a box as Enter is pressed, before the next scan begins to change it.
export function typedIn(box) {
  const isBurst = burst.box === box && burst.text.length > 3 && box.value.includes(burst.text);
  const typed = { whole: box.value.trim(), last: isBurst ? burst.text.trim() : "", before: isBurst ? burst.before : null };
  burst = {};
  return typed;
}

export async function codeIn({ whole, last }, isKnown) {
  for (const text of [whole, last]) if (text && (await isKnown(text))) return text;
  const [ours] = last.match(ENDS_IN_OUR_CODE) ?? whole.match(ENDS_IN_OUR_CODE) ?? [];
  // Anne-Mary-Jane has the shape too.
  return ours && (/\d/.test(ours) || ours === ours.toUpperCase()) ? ours : null;
}

export const looksLikeBarcode = (text) => /^[^\s@]{6,}$/.test(text) && /\d/.test(text);
