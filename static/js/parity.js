// The search only hides rows, so that what is typed in them is still saved.

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replaceAll("’", "'").toLowerCase().trim();
const rows = [...document.querySelectorAll("#countries tbody tr")];

document.getElementById("finder").hidden = false;
document.getElementById("find").addEventListener("input", (event) => {
  event.stopPropagation(); // it changes no price
  const wanted = plain(event.target.value);
  for (const row of rows) row.hidden = !plain(row.dataset.name).includes(wanted) && plain(row.dataset.code) !== wanted;
  document.getElementById("no-country").hidden = rows.some((row) => !row.hidden);
});
