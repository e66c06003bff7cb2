// Small pieces of the door's page. Names go in as text, and never as HTML.

export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

const formats = {};
export function timeIn(zone, moment) {
  formats[zone] ??= new Intl.DateTimeFormat("en-GB", { timeZone: zone, timeStyle: "short" });
  return formats[zone].format(moment);
}

// As rules/search.py matches.
const STROKED = { ø: "o", ł: "l", đ: "d", ħ: "h", ı: "i", ß: "ss", ς: "σ" };
const squashed = (text) => text.normalize("NFKD").toLowerCase().replace(/[øłđħıßς]/g, (letter) => STROKED[letter]).replace(/[^\p{L}\p{N}]/gu, "");

export function matches(search, texts) {
  const terms = search.split(/\s+/).map(squashed).filter(Boolean);
  const known = texts.map(squashed);
  return terms.length > 0 && terms.every((term) => known.some((text) => text.includes(term)));
}
