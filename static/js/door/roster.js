// Sorts one booking's arrivals, as rules/roster.py does. A test gives both the same cases.
export function sortArrivals(seats, arrivals) {
  const valid = new Set(seats.map(({ id }) => id));
  const [named, unnamed, extra, doubled, used] = [new Map(), [], [], [], new Set()];
  for (const arrival of arrivals) {
    if (arrival.seat === null) unnamed.push(arrival);
    else if (used.has(arrival.seat)) doubled.push(arrival);
    else if (valid.has(arrival.seat)) named.set(arrival.seat, arrival);
    else extra.push(arrival);
    used.add(arrival.seat);
  }
  const counted = unnamed.splice(0, seats.length - named.size);
  const toCome = seats.length - named.size - counted.length;
  return { named, counted, extra: [...extra, ...unnamed], doubled, toCome };
}
