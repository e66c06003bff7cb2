// The colour picker only fills in the text field. The form sends just that, since a picker cannot
// be empty.

const [entry, typed, picker, clear] = ["entry", "colour", "picker", "no-colour"].map((id) => document.getElementById(id));

function showTyped() {
  const digits = typed.value.trim().replace("#", "").replace(/^(.)(.)(.)$/, "$1$1$2$2$3$3");
  picker.value = /^[0-9a-f]{6}$/i.test(digits) ? `#${digits}` : picker.dataset.standard;
}

typed.addEventListener("input", showTyped);
picker.addEventListener("input", () => (typed.value = picker.value));
clear.addEventListener("click", () => {
  typed.value = "";
  typed.dispatchEvent(new Event("input", { bubbles: true }));
});
picker.hidden = clear.hidden = false;
showTyped();

// The shop would refuse a huge upload unread, and what was typed would go with it.
entry.addEventListener("change", ({ target }) => {
  const most = target.dataset.megabytes;
  if (!most) return;
  target.setCustomValidity(target.files[0]?.size > most * 1e6 ? `That picture is over ${most} MB. Choose a smaller copy.` : "");
  target.reportValidity();
});

// After Back, the browser has filled the form in again, and the preview must follow.
addEventListener("pageshow", () => {
  if (performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  setTimeout(() => typed.dispatchEvent(new Event("input", { bubbles: true })));
});
