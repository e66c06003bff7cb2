// The search only hides rows, so that what is typed in them is still saved.

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replaceAll("’", "'").toLowerCase().trim();
const rows = [...document.querySelectorAll("#countries tbody tr")];

const [form, search] = [document.getElementById("entry"), document.getElementById("find")];
const OTHER_NAMES = { AE: "uae", CI: "ivory coast", CZ: "czech republic", GB: "uk britain england", NL: "holland", TR: "turkey", US: "usa america" };

function filter() {
  const wanted = plain(search.value);
  for (const row of rows) {
    const { name, code } = row.dataset;
    row.hidden = !`${plain(name)} ${OTHER_NAMES[code] ?? ""}`.includes(wanted) && plain(code) !== wanted;
  }
  document.getElementById("no-country").hidden = rows.some((row) => !row.hidden);
}

document.getElementById("finder").hidden = false;
search.addEventListener("input", (event) => {
  event.stopPropagation(); // it changes no price
  filter();
});
// Enter in the table is for seeing a price, and must not put it on sale.
document.getElementById("countries").addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
// After Back, the browser has filled the form in again, and the table must follow.
addEventListener("pageshow", () => {
  if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  setTimeout(() => {
    filter();
    form.dispatchEvent(new Event("input"));
  });
});
