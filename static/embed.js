// For the seller's own site. It fills in each element that has data-holdfirst-price="SLUG",
// data-holdfirst-standard="SLUG", data-holdfirst-seats="DATE-REF" or data-holdfirst-notice.
// If the shop cannot be reached, their own text stays.
(async (source) => {
  const answer = await fetch(new URL("/embed/prices", source), { credentials: "omit" });
  const { prices, standard, seats, notice, db_ip } = await answer.json();
  if (document.readyState === "loading") {
    await new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve));
  }
  // A date that is not listed is over, closed or cancelled, so it has no seats.
  for (const [name, values, otherwise] of [["price", prices], ["standard", standard], ["seats", seats, "0"]]) {
    for (const element of document.querySelectorAll(`[data-holdfirst-${name}]`)) {
      const key = element.getAttribute(`data-holdfirst-${name}`);
      element.textContent = Object.hasOwn(values, key) ? values[key] : (otherwise ?? element.textContent);
    }
  }

  const make = (tag, textContent, more) => Object.assign(document.createElement(tag), { textContent }, more);
  for (const element of document.querySelectorAll("[data-holdfirst-notice]")) {
    element.replaceChildren();
    if (notice.headline) element.append(make("strong", `${notice.headline}.`), ` ${notice.cards} `);
    if (db_ip) element.appendChild(make("small")).append(make("a", "IP Geolocation by DB-IP", { href: "https://db-ip.com" }));
  }
})(document.currentScript.src);
