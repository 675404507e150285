// Numbers for people, spelled as the command line spells them.

export const count = (number) => Number(number).toLocaleString("en-US");

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const threeDigits = (number) => count(Number(number.toPrecision(3)));

const UNITS = [
  [3600, "h", 7200],
  [60, "min", 120],
  [1, "s", 1],
  [1e-3, "ms", 1e-3],
  [1e-6, "µs", 1e-6],
];

export function seconds(time) {
  if (time === 0) return "0 s";
  const [size, unit] = UNITS.find(([, , from]) => time >= from * 0.9995) ?? [1e-9, "ns"];
  return `${threeDigits(time / size)} ${unit}`;
}

export function ago(timestamp) {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60e3);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : `${Math.floor(minutes / 1440)} days ago`;
}

// "TUNING_STATE_RUNNING" is "running".
export const lastWord = (name) => String(name).split("_").pop().toLowerCase();
