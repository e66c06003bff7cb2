// Pass codes: their digests, and finding one in whichever box a handheld scanner typed it.

// A handheld scanner is a keyboard that never pauses, and is quicker than any typist.
const PAUSE_MILLISECONDS = 200;
const MILLISECONDS_A_KEY = 60;
const ENDS_IN_OUR_CODE = /([2-9A-HJKMNP-TV-Z]{4}-){2}[2-9A-HJKMNP-TV-Z]{4}$/i;

// As services/classes/door_list.py makes it. Browsers have no digests without https.
export async function digestOf(ref, code) {
  if (!crypto.subtle) return null;
  const bare = code.normalize("NFKC").replace(/[^\p{L}\p{N}]/gu, "").toUpperCase();
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`${ref} ${bare}`)));
  return [...bytes.slice(0, 12)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

// A scanner types into whichever box has the focus, so that box's earlier text is put back.
export function listenForScanner(codeBox, onScan) {
  let burst = {};
  document.addEventListener("keydown", (event) => {
    const { key, timeStamp } = event;
    if (key?.length === 1 && !event.ctrlKey && !event.metaKey) {
      if (key !== " " && !event.target.matches("input")) codeBox.focus();
      const box = document.activeElement;
      if (box !== burst.box || timeStamp - burst.last > PAUSE_MILLISECONDS) burst = { box, before: box.value, text: "", first: timeStamp };
      Object.assign(burst, { text: burst.text + key, last: timeStamp });
    } else if (key === "Enter" && event.target.matches("input")) {
      const box = event.target;
      const scanned = box === burst.box && isScanned(burst, timeStamp) && burst.text;
      const code = scanned || ourCodeIn(box.value.trim());
      const before = scanned ? burst.before : box.value.replace(code, "");
      burst = {};
      if (!code || box === codeBox) return; // the code box's own form sends it
      event.preventDefault();
      box.value = before;
      onScan(code, box);
    }
  });
}

function isScanned({ text, first }, now) {
  const isQuick = (now - first) / text.length < MILLISECONDS_A_KEY;
  return isQuick && /^[^\s@]{4,}$/.test(text) && (/\d/.test(text) || ourCodeIn(text) === text);
}

function ourCodeIn(text) {
  const [code] = text.match(ENDS_IN_OUR_CODE) ?? [];
  // Anne-Mary-Jane has the shape too.
  return code && (/\d/.test(code) || code === code.toUpperCase()) ? code : null;
}
