// A pool's instance types, from the JSON that page/type_data.py writes.

const DATA = JSON.parse(document.getElementById("type-data").textContent);
const RESOURCES = ["cpu", "memory", "pods"];
const stored = (position) => DATA.values[position];

function less(first, second) {
  const names = Object.keys({ ...first, ...second });
  return Object.fromEntries(names.map((name) => [name, (first[name] ?? 0) - (second[name] ?? 0)]));
}

function typesOf(anchor) {
  const pool = DATA.pools[anchor];
  const [names, prices, sizes, loads] = [pool.names, pool.prices, pool.sizes, pool.loads].map(stored);
  const nodes = new Map(pool.nodes);
  return names.map(stored).map((name, position) => ({
    name,
    position,
    nodes: nodes.get(name) ?? 0,
    price: priceOf(stored(prices[position]) ?? [], pool.paysSpot),
    ...nodeOf(stored(sizes[position]), stored(loads[position])),
  }));
}

function priceOf([onDemand, spot, onDemandMonth, spotMonth, ...notes], paysSpot) {
  const [source, spotSource, interruptionRate, overlay] = notes.map(stored);
  const of = (hourly, month, from) => {
    const mark = from === "Estimated" ? "~" : "";
    return hourly ? { hourly: Number(hourly), month: mark + month, mark } : null;
  };
  const both = { onDemand: of(onDemand, onDemandMonth, source), spot: of(spot, spotMonth, spotSource || source) };
  return {
    ...both,
    paid: (paysSpot && both.spot) || both.onDemand || both.spot,
    source,
    interruptionRate,
    overlay,
  };
}

function nodeOf(size, load) {
  const [stated, capacity, allocatable, expected, theirAllocatable, drift, source, expectedFrom] = size.map(stored);
  const [overhead, theirOverhead, daemons] = load.slice(0, 3).map(stored);
  const advertised = { ...capacity, memory: Math.max(stated?.memory ?? 0, capacity.memory ?? 0) };
  const believed = theirAllocatable && theirOverhead && less(theirAllocatable, theirOverhead);
  const real = less(expected ?? allocatable, overhead);
  return {
    advertised,
    capacity,
    allocatable,
    overhead,
    available: less(allocatable, overhead),
    isUsable: Boolean(load[3]),
    daemons: daemons.map(stored),
    source,
    drift,
    expected: expected ?? allocatable,
    expectedFrom,
    real,
    theirAllocatable,
    theirOverhead,
    believed,
    gap: believed && less(real, believed),
  };
}

const shareTaken = (type, name) => 1 - type.available[name] / (type.advertised[name] || 1);
const isOverestimated = (type) => Boolean(type.gap) && RESOURCES.some((name) => type.gap[name] < 0);
