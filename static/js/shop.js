// Everything here is a refinement: a purchase works with scripts off.

const refusal = document.getElementById("refusal");
if (refusal) {
  // So that a reload or a shared link does not bring the dialog back.
  const address = new URL(location.href);
  address.searchParams.delete("card_check");
  history.replaceState(history.state, "", address);

  refusal.close();
  refusal.showModal();
  document.getElementById("try-regional").addEventListener("click", (event) => {
    event.preventDefault();
    document.cookie = "region_opt_out=; Max-Age=0; Path=/";
    location.reload();
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.id === "code") {
    event.preventDefault();
    document.getElementById("apply-code").click();
  }
});

// Sent as a plain form, a button gets the page that tries again by itself.
document.addEventListener("htmx:responseError", ({ detail }) => {
  if (detail.xhr.status === 503) detail.elt.form?.requestSubmit(detail.elt);
});

// What is typed in the cart outlives "Add something else". It stays in this tab until the cart is
// empty, as it is after a purchase or a sign-out. Ticks are left out: only their reader may set them.
function typedFields() {
  const fields = [...document.querySelectorAll("#checkout input:not([type=hidden], [type=checkbox], #code)")];
  const nth = (field) => fields.filter(({ name }) => name === field.name).indexOf(field);
  return fields.map((field) => [`${field.name} ${nth(field)}`, field]);
}
if (!document.querySelector("#cart-link .count")) sessionStorage.removeItem("cart");
if (document.getElementById("checkout")) {
  const typed = JSON.parse(sessionStorage.getItem("cart") ?? "{}");
  for (const [key, field] of typedFields()) field.value ||= typed[key] ?? "";
  addEventListener("pagehide", () => {
    const now = typedFields().map(([key, field]) => [key, field.value]);
    sessionStorage.setItem("cart", JSON.stringify(Object.fromEntries(now)));
  });
}
