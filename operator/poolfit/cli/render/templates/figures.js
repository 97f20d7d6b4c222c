// Amounts, written as page/figures.py writes them.

const MOST_PLACES = 3;

function decimal(scaled, places) {
  const digits = String(Math.abs(scaled)).padStart(places + 1, "0");
  const whole = digits.slice(0, digits.length - places);
  const grouped = whole.length > 4 ? whole.replace(/\B(?=(\d{3})+$)/g, ",") : whole;
  return (scaled < 0 ? "-" : "") + grouped + (places ? `.${digits.slice(-places)}` : "");
}

// Writes one resource, rounded down, with as many decimals as it takes to tell these amounts apart.
function column(name, amounts = []) {
  const [size, suffix] = DATA.inBytes.includes(name) ? [2 ** 20, "Mi"] : name === "cpu" ? [1, "m"] : [1000, ""];
  const distinct = [...new Set([0, ...amounts])];
  let places = 0;
  const scaled = (amount) => Math.floor((amount * 10 ** places) / size);
  while (places < MOST_PLACES && new Set(distinct.map(scaled)).size < distinct.length) places++;
  return (amount) => decimal(scaled(amount), places) + suffix;
}

// What is below zero, rounded up. Empty if nothing is.
function shortfall(amounts, names = Object.keys(amounts)) {
  const short = names.filter((name) => amounts[name] < 0);
  return short.map((name) => `${column(name)(amounts[name]).slice(1)} ${name}`.replace(/^1 pods$/, "1 pod")).join(", ");
}

const percent = (share) => `${(share * 100).toFixed(1)}%`;
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const monthly = (hourly) => `$${decimal(Math.round(hourly * DATA.hoursAMonth * 100), 2)}`;
