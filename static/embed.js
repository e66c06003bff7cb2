// For the seller's own site. It fills in each element that has data-holdfirst-price="SLUG" or
// data-holdfirst-seats="DATE-REF". If the shop cannot be reached, their own text stays.
(async (source) => {
  const answer = await fetch(new URL("/embed/prices", source), { credentials: "omit" });
  const { prices, seats } = await answer.json();
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  for (const [attribute, values] of [["data-holdfirst-price", prices], ["data-holdfirst-seats", seats]]) {
    for (const element of document.querySelectorAll(`[${attribute}]`)) {
      const key = element.getAttribute(attribute);
      if (Object.hasOwn(values, key)) element.textContent = values[key];
    }
  }
})(document.currentScript.src);
