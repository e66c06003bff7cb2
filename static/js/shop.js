// Everything here is a refinement: a purchase works with scripts off.

const refusal = document.getElementById("refusal");
if (refusal) {
  // So that a reload or a shared link does not bring the dialog back.
  const address = new URL(location.href);
  address.searchParams.delete("card_check");
  history.replaceState(history.state, "", address);

  refusal.close();
  refusal.showModal();
}

document.querySelector("[data-print]")?.addEventListener("click", () => print());
