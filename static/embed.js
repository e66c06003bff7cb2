// For the seller's own site. It fills in each element that has data-holdfirst-price="SLUG",
// data-holdfirst-standard="SLUG", data-holdfirst-seats="DATE-REF", data-holdfirst-notice,
// data-holdfirst-buy="SLUG" or data-holdfirst-timetable. Every word comes from the shop, in the
// page's language if the shop offers it. If the shop cannot be reached, their own content stays.
((source) => {
  // In a layer, so that any rule of the site's own wins.
  const STYLES = `@layer holdfirst {
    .holdfirst-timetable { margin: 0; padding: 0; list-style: none; }
    .holdfirst-date { display: flex; flex-wrap: wrap; gap: 0.5em 1em; align-items: center; padding: 0.75em 0; border-bottom: 1px solid rgb(128 128 128 / 35%); }
    .holdfirst-about { flex: 1 1 14em; min-width: 0; overflow-wrap: break-word; }
    .holdfirst-when, .holdfirst-name, .holdfirst-details { display: block; }
    .holdfirst-name { font-size: 1.1em; }
    .holdfirst-button { display: inline-block; padding: 0.6em 1.2em; border: 2px solid; border-radius: 0.5em; font-weight: 600; text-decoration: none; }
  }`;

  const ask = async (path, wanted = {}) => {
    const url = new URL(path, source);
    for (const [name, value] of Object.entries({ ...wanted, lang: document.documentElement.lang })) {
      if (value) url.searchParams.set(name, value);
    }
    const answer = await fetch(url, { credentials: "omit" });
    if (!answer.ok) throw new Error(`${url} answered ${answer.status}`);
    return answer.json();
  };
  const marked = (name) => document.querySelectorAll(`[data-holdfirst-${name}]`);
  const make = (tag, name, children, more) => {
    const element = Object.assign(document.createElement(tag), name && { className: `holdfirst-${name}` }, more);
    element.append(...children);
    return element;
  };
  const button = ({ text, url, label }, lang) => {
    const link = make("a", "button", [text], { href: url, lang });
    if (label) link.setAttribute("aria-label", label);
    return link;
  };

  const fillInPrices = ({ language, prices, standard, seats, buttons, notice, db_ip }) => {
    // A date that is not listed is over, closed or cancelled, so it has no seats.
    for (const [name, values, otherwise] of [["price", prices], ["standard", standard], ["seats", seats, "0"]]) {
      for (const element of marked(name)) {
        const key = element.getAttribute(`data-holdfirst-${name}`);
        element.textContent = Object.hasOwn(values, key) ? values[key] : (otherwise ?? element.textContent);
      }
    }
    for (const element of marked("notice")) {
      element.replaceChildren();
      element.lang = language;
      if (notice.headline) element.append(make("strong", "", [notice.sentence]), ` ${notice.cards} `);
      if (db_ip) element.append(make("small", "", [make("a", "", [db_ip], { href: "https://db-ip.com" })]));
    }
    for (const element of marked("buy")) {
      if (!Object.hasOwn(buttons, element.dataset.holdfirstBuy)) continue;
      const { text, url } = buttons[element.dataset.holdfirstBuy];
      // The site's own link may carry a code or a campaign's tags.
      const own = element.matches("a") ? element : element.querySelector("a");
      const target = new URL(url);
      for (const [name, value] of new URLSearchParams(own?.search)) target.searchParams.set(name, value);
      if (own === element) {
        Object.assign(element, { textContent: text, href: target, lang: language }).classList.add("holdfirst-button");
      } else {
        element.replaceChildren(button({ text, url: target }, language));
      }
    }
  };

  const drawTimetable = async (element) => {
    const { holdfirstTimetable, holdfirstTeacher: teacher, holdfirstLimit: limit } = element.dataset;
    const { language, dates, empty, more } = await ask("/embed/timetable", { class: holdfirstTimetable, teacher, limit });
    const rows = dates.map((date) => make("li", "date", [
      make("div", "about", [
        make("time", "when", [date.when], { dateTime: date.starts_at }), " ",
        make("strong", "name", [date.name]), " ",
        make("span", "details", [date.details]), " ",
        make("span", "price", [date.price]), " · ", make("span", "seats", [date.seats]),
      ]),
      button(date.link, language),
    ]));
    element.lang = language;
    element.replaceChildren(
      rows.length ? make("ul", "timetable", rows) : make("p", "empty", [empty]),
      make("p", "more", [make("a", "", [more.text], { href: more.url })]),
    );
  };

  const start = () => {
    ask("/embed/prices").then(fillInPrices);
    marked("timetable").forEach(drawTimetable);
    // Unlike a style element, this works whatever the site's content policy is.
    if (document.adoptedStyleSheets) {
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(STYLES);
      document.adoptedStyleSheets = [sheet, ...document.adoptedStyleSheets];
    }
  };
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start);
  else start();
})(document.currentScript.src);
