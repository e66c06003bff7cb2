// Who is in, and what the shop would answer. See services/classes/door.py.
import { sortArrivals } from "./roster.js";
import { shopTime } from "./store.js";
import { counted } from "./text.js";

// The kept parties, with what has been done on this phone since.
export function partiesOf(list, waiting) {
  return list.parties.map((party) => {
    const arrivals = new Map(party.arrivals.map((each) => [each.key, each]));
    for (const action of waiting.filter((each) => each.ref === list.ref && each.party === party.id)) {
      if (action.undoes) arrivals.delete(action.undoes);
      for (const [number, seat] of (action.seats ?? []).entries()) {
        const key = `phone-${action.id}-${number}`;
        arrivals.set(key, { key, seat, at: shopTime(list, action.at), by: "this phone" });
      }
    }
    return { ...party, ...sortArrivals(party.seats, [...arrivals.values()].sort((a, b) => a.at - b.at)) };
  });
}

export const isIn = (party, seat) => party.named.has(seat.id) || !party.toCome;

// An answer that admits also has the `tap` to keep for the shop.
export function answerToCode(parties, digest) {
  if (!digest) return { result: "cannot_check", detail: "With no signal, scanning needs an https address. Search for their name." };
  const withCode = (seats) => seats.filter((seat) => seat.digests.includes(digest));
  const party = parties.find((each) => withCode(each.seats).length);
  if (party) {
    const seats = withCode(party.seats);
    return answerToTap(party, [(seats.find((seat) => !isIn(party, seat)) ?? seats[0]).id]);
  }
  const [refunded] = withCode(parties.flatMap((each) => each.void));
  return refunded ? { result: "void", name: refunded.label } : { result: "cannot_check" };
}

export function answerToTap(party, wanted) {
  if (!party) return { result: "cannot_check" };
  const seatOf = (id) => party.seats.find((seat) => seat.id === id);
  const seats = wanted.filter((id) => id === null || (seatOf(id) && !party.named.has(id))).slice(0, party.toCome);
  if (seats.length) {
    const name = (seats.length === 1 && seatOf(seats[0])?.label) || `${counted(seats.length, "guest")} of ${party.buyer}`;
    return { result: "admitted", name, seat: seats.length === 1 ? seats[0] : null, tap: { party: party.id, seats } };
  }
  const seat = seatOf(wanted[0]);
  if (!seat && (wanted[0] !== null || !party.seats.length)) return { result: "void", name: party.buyer };
  return { result: "already_in", name: seat?.label ?? party.buyer, arrival: party.named.get(seat?.id) };
}
