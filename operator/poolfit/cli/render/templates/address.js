// The address holds every choice, as in #pool-general?type=m7*&sort=memory&pool-batch.only=usable.
// A key with no pool in it is that of the pool before the question mark.

const NO_CHOICE = { type: "", only: "", sort: "", reverse: "", rows: "", open: "" };

function readAddress(hash = location.hash) {
  const [, place, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  const anchor = new URLSearchParams(`_=${place.replace(/[+&]/g, encodeURIComponent)}`).get("_");
  const choices = new Map();
  for (const [name, value] of new URLSearchParams(query)) {
    const dot = name.lastIndexOf(".");
    const [pool, key] = [dot < 0 ? anchor : name.slice(0, dot), name.slice(dot + 1)];
    const isKnown = key === "only" ? STATES.has(value) : key === "sort" ? ORDERS.has(value) : Object.hasOwn(NO_CHOICE, key);
    if (isKnown) choices.set(pool, { ...NO_CHOICE, ...choices.get(pool), [key]: value });
  }
  return { anchor, choices };
}

function addressWith(anchor, choice) {
  const query = new URLSearchParams();
  const { choices } = readAddress();
  for (const [pool, entries] of choice ? choices.set(anchor, choice) : choices) {
    for (const [key, value] of Object.entries(entries)) {
      if (value) query.set(pool === anchor ? key : `${pool}.${key}`, value);
    }
  }
  return `#${encodeURIComponent(anchor)}${String(query) && `?${query}`}`;
}
