// What opens under a type: where its size goes, what Karpenter believes of it, and its prices.

function breakdown(type) {
  const others = Object.entries(type.available).filter(([name, amount]) => !RESOURCES.includes(name) && amount > 0);
  const facts = [
    ["Shortfall", shortfall(type.available)],
    ["Also available", others.map(([name, amount]) => `${column(name, [amount])(amount)} ${name}`).join(", ")],
    ["DaemonSets", type.daemons.join(", ")],
    ["Price", priceText(type.price)],
  ];
  return element(
    "div",
    { class: "breakdown" },
    steps(`An empty ${type.name}, ${type.source.toLowerCase()}`, [
      ["Advertised", type.advertised],
      ["VM loss", less(type.advertised, type.capacity), "loss"],
      ["Capacity", type.capacity],
      ["Reserved", less(type.capacity, type.allocatable), "reserved"],
      ["Allocatable", type.allocatable],
      ["DaemonSets", type.overhead, "overhead"],
      ["Available", type.available, "available"],
    ]),
    steps(`${type.theirAllocatable ? "Believed by Karpenter, against the" : "The"} real node, ${basisText(type)}`, [
      ["Believed allocatable", type.theirAllocatable],
      ["Real allocatable", type.expected],
      ["Believed DaemonSets", type.theirOverhead],
      ["Real DaemonSets", type.overhead],
      ["Believed available", type.believed],
      ["Real available", type.real],
      ["Real less believed", type.gap],
      ["Drift from the model", type.drift],
    ]),
    element("div", {}, ...facts.map(([title, text]) => text && element("p", {}, element("b", {}, `${title}: `), text))),
  );
}

function steps(caption, candidates) {
  const lines = candidates.filter(([, amounts]) => amounts);
  const writers = RESOURCES.map((name) => column(name, lines.map(([, amounts]) => amounts[name] ?? 0)));
  const titles = ["Part", "cpu", "Memory", "Pods"].map((title) => element("th", { scope: "col" }, title));
  const rows = lines.map(([title, amounts, part = null]) => {
    const figures = RESOURCES.map((name) => amounts[name] ?? 0);
    const cells = figures.map((amount, at) => element("td", { class: amount < 0 ? "Error" : null }, writers[at](amount)));
    return element("tr", {}, element("th", { scope: "row", class: part }, title), ...cells);
  });
  const head = element("thead", {}, element("tr", {}, ...titles));
  return element("table", { class: "sums" }, element("caption", {}, caption), head, element("tbody", {}, ...rows));
}

function basisText({ expectedFrom }) {
  if (expectedFrom === "Observed") return "as observed";
  if (expectedFrom === "Fit") return "with its memory estimated from measured nodes";
  return expectedFrom && expectedFrom !== "Modelled" ? `estimated from the observed ${expectedFrom}` : "as modelled";
}

function priceText({ onDemand, spot, source, interruptionRate, overlay }) {
  if (!source) return "not known";
  const parts = [
    onDemand && `${onDemand.month} a month on-demand`,
    spot && `${spot.month} a month as spot`,
    interruptionRate && `${interruptionRate} of spot nodes interrupted in a month`,
    overlay && `changed by the NodeOverlay ${overlay}`,
  ];
  return `${parts.filter(Boolean).join(", ")} (${source})`;
}
