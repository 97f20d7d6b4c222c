// Which types a list shows, and in what order.

const byName = new Intl.Collator("en", { numeric: true }).compare;

const STATES = new Map([
  ["", { title: "All types", test: () => true }],
  ["usable", { title: "Usable", test: (type) => type.isUsable }],
  ["unusable", { title: "Unusable", test: (type) => !type.isUsable }],
  ["running", { title: "Running", test: (type) => type.nodes > 0 }],
  ["overestimated", { title: "Overestimated by Karpenter", test: isOverestimated }],
]);

const pricePer = (name, size) => (type) =>
  type.isUsable && type.price.paid && type.available[name] > 0 ? (type.price.paid.hourly * size) / type.available[name] : undefined;

const ORDERS = new Map([
  ["", { title: DATA.isBySize ? "Size, running types first" : "The order of the report", key: (type) => type.position }],
  ["name", { title: "Name", key: (type) => type.name }],
  ["memory", { title: "Available memory", key: (type) => type.available.memory }],
  ["cpu", { title: "Available cpu", key: (type) => type.available.cpu }],
  ["pods", { title: "Available pods", key: (type) => type.available.pods }],
  ["overhead-memory", { title: "Share of memory not available", key: (type) => shareTaken(type, "memory") }],
  ["overhead-cpu", { title: "Share of cpu not available", key: (type) => shareTaken(type, "cpu") }],
  ["price", { title: "On-demand price", key: (type) => type.price.onDemand?.hourly }],
  ["spot", { title: "Spot price", key: (type) => type.price.spot?.hourly }],
  ["price-per-core", { title: "Price per available core", key: pricePer("cpu", 1000), per: "core" }],
  ["price-per-gib", { title: "Price per available GiB", key: pricePer("memory", 2 ** 30), per: "GiB" }],
]);

// A term with *, ? or [...] must match the whole name, as with --type. Any other may be a part of it.
function matcher(term) {
  const parts = term.match(/\[!?\]?[^\]]*\]|\*+|./gs).map((part) => {
    if (part[0] === "*") return ".*";
    if (part === "?") return ".";
    if (part[0] !== "[" || part.length < 3) return part.replace(/\W/g, "\\$&");
    return `[${part.slice(1, -1).replace(/[\\\]^]/g, "\\$&").replace(/^!/, "^")}]`;
  });
  try {
    const pattern = new RegExp(/[*?[]/.test(term) ? `^${parts.join("")}$` : parts.join(""), "i");
    return (name) => pattern.test(name);
  } catch {
    return () => false; // a range such as [9-0]
  }
}

function selected(types, choice) {
  const matchers = choice.type.split(/[\s,]+/).filter(Boolean).map(matcher);
  const isNamed = (type) => !matchers.length || matchers.some((matches) => matches(type.name));
  const { key } = ORDERS.get(choice.sort);
  const compare = (a, b) => (typeof a === "string" ? byName(a, b) : a - b) * (choice.reverse ? -1 : 1);
  const kept = types.filter(STATES.get(choice.only).test).filter(isNamed);
  // Those with no price come last either way.
  const ranked = kept.filter((type) => key(type) !== undefined).sort((a, b) => compare(key(a), key(b)));
  return [...ranked, ...kept.filter((type) => key(type) === undefined)];
}

function orderText(choice) {
  const { title } = ORDERS.get(choice.sort);
  const [forward, backward] = ["", "name"].includes(choice.sort) ? ["", ", reversed"] : [", lowest first", ", highest first"];
  return title[0].toLowerCase() + title.slice(1) + (choice.reverse ? backward : forward);
}
