// Draws the list. Each button carries what it does, so the row that is tapped is the row that changes.
import { isIn } from "./party.js";
import { counted, make, timeIn } from "./text.js";

// Beyond this, staff are better served by the search.
const MOST_PARTIES_SHOWN = 150;
const MOST_AT_ONCE = 1000; // that the shop takes in one tap
const results = document.getElementById("results");

// `found` is the parties that a search found, if there is one.
export function draw(list, parties, found) {
  const sum = (number) => parties.reduce((total, party) => total + number(party), 0);
  const arrived = sum((party) => party.named.size + party.counted.length + party.extra.length);
  const shown = (found ?? parties).filter((party) => party.seats.length || party.extra.length);
  const troubled = parties.filter((party) => party.doubled.length || party.extra.some(({ clashed }) => clashed));
  const children = [
    make("h2", { class: "rule", id: "tally" }, `${arrived} of ${sum((party) => party.seats.length)} in`),
    list.unpaid.map((each) => unpaidLink(list, each)),
    troubled.length > 0 && make("p", { id: "troubles", class: "notice warn" }, troubled.slice(0, 5).map(troubleOf).join(" "), troubled.length > 5 && " There are more."),
    shown.slice(0, MOST_PARTIES_SHOWN).map((party) => card(party, list.zone)),
    !shown.length && make("p", { class: "quiet" }, found ? "Nobody by that name." : "Nobody has a seat."),
    shown.length > MOST_PARTIES_SHOWN && make("p", { class: "quiet" }, "There are more. Search to find them."),
  ];
  Idiomorph.morph(results, [...make("div", {}, ...children).childNodes], {
    morphStyle: "innerHTML",
    callbacks: {
      beforeNodeMorphed: (old) => !old.matches?.("details[open]"), // someone is typing a name there
      beforeAttributeUpdated: (name) => name !== "aria-disabled", // forms.js rests buttons
    },
  });
}

const labelOf = (party, { seat }) => [...party.seats, ...party.void].find(({ id }) => id === seat)?.label ?? `A guest of ${party.buyer}`;

function troubleOf(party) {
  const twice = party.doubled.map((each) => `${labelOf(party, each)}: admitted twice.`);
  return [...twice, ...party.extra.map((each) => `${labelOf(party, each)}: came in, and has no valid seat.`)].slice(0, 3).join(" ");
}

function unpaidLink(list, { id, buyer, seats }) {
  const words = [make("bdi", {}, buyer), ` has yet to pay for ${counted(seats, "seat")}`];
  return make("a", { id: `unpaid-${id}`, class: "card unpaid", href: `/door/${list.ref}/walk-in/${id}` }, words);
}

function card(party, zone) {
  const warning = (text) => make("span", { class: "tag warn" }, text);
  const button = (id, does, text, attributes) => make("button", { id, value: JSON.stringify({ party: party.id, ...does }), ...attributes }, text);
  const time = (arrival) => (arrival?.at ? ` ${timeIn(zone, arrival.at)}` : "");
  const undo = (arrival, name, id = `undo-${arrival.key}`) => button(id, { undoes: arrival.key, name }, ["Undo", make("small", {}, `In${time(arrival)}`)], { class: "undo", "aria-label": `Undo ${name}` });

  function seatRow(seat) {
    const [arrival, id] = [party.named.get(seat.id), `act-${seat.id}`];
    const here = isIn(party, seat);
    return make("div", { id: `seat-${seat.id}`, class: here ? "seat in" : "seat" },
      make("div", { class: "who" }, nameBox(party, seat), seat.chosen?.length > 0 && make("small", { class: "chosen" }, seat.chosen.join(" · ")), seat.noWaiver && warning("no waiver")),
      here && !arrival && make("small", { class: "by-count" }, "In, by count"),
      arrival && undo(arrival, seat.label, id),
      !here && button(id, { seats: [seat.id] }, "Admit", { class: "primary", "aria-label": `Admit ${seat.label}` }));
  }

  function arrivalRow(arrival, name, trouble) {
    return make("div", { id: `came-${arrival.key}`, class: trouble ? "came" : "came in" },
      make("div", { class: "who" }, make("bdi", {}, name), trouble && warning(trouble), trouble && make("small", { class: "quiet" }, `Let in by ${arrival.by}`)),
      undo(arrival, name));
  }

  // We know which seats they are only if everyone who is left comes in at once.
  function countButton(number) {
    const isAll = number === party.toCome;
    const left = party.seats.filter((seat) => !isIn(party, seat)).map(({ id }) => id);
    const seats = isAll && !party.counted.length ? left : Array(number).fill(null);
    return button(`count-${party.id}-${number}`, { seats }, isAll ? `all ${number}` : `${number}`, { "aria-label": `Admit ${number} of ${party.buyer}` });
  }

  const numbers = [...new Set([2, 3, 4, party.toCome])].filter((number) => number > 1 && number <= Math.min(party.toCome, MOST_AT_ONCE));
  return make("section", { id: `party-${party.id}`, class: "card party" },
    party.seats.map(seatRow),
    party.seats.length > 1 && make("div", { id: `count-${party.id}`, class: "actions" },
      make("strong", {}, `${party.seats.length - party.toCome} of ${party.seats.length} in`),
      numbers.length > 0 && make("span", { class: "actions" }, make("span", { class: "quiet" }, "Admit"), numbers.map(countButton))),
    party.counted.map((each) => arrivalRow(each, `One of ${party.buyer}’s party`)),
    party.extra.map((each) => arrivalRow(each, labelOf(party, each), "No valid seat")),
    party.doubled.map((each) => arrivalRow(each, labelOf(party, each), "Admitted twice")));
}

function nameBox(party, seat) {
  return make("details", {},
    make("summary", {}, make("bdi", {}, seat.label)),
    make("form", { "data-party": party.id, "data-seat": seat.id },
      make("input", { name: "name", value: seat.name, maxlength: 100, dir: "auto", autocomplete: "off", "aria-label": `Name for ${seat.label}` }),
      make("button", {}, "Save")));
}
