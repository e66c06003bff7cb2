// For the seller's own site. It fills in each element that has data-holdfirst-price="SLUG" or
// data-holdfirst-seats="DATE-REF". If the shop cannot be reached, their own text stays.
(async (source) => {
  const answer = await fetch(new URL("/embed/prices", source), { credentials: "omit" });
  const { prices, seats } = await answer.json();
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  // A date that is not listed is over, closed or cancelled, so it has no seats.
  for (const [attribute, values, otherwise] of [["data-holdfirst-price", prices], ["data-holdfirst-seats", seats, "0"]]) {
    for (const element of document.querySelectorAll(`[${attribute}]`)) {
      const key = element.getAttribute(attribute);
      element.textContent = Object.hasOwn(values, key) ? values[key] : (otherwise ?? element.textContent);
    }
  }
})(document.currentScript.src);
