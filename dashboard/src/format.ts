// Figures and times as people read them. Times are in UTC, as on the command line.

/** Stands for a figure that is not known. */
export const absent = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

function unlessAbsent<T>(format: (value: T) => string): (value: T | undefined) => string {
  return (value) => (value === undefined ? absent : format(value));
}

export const count = unlessAbsent<number>((value) => whole.format(value));

export const compact = unlessAbsent<number>((value) => brief.format(Math.round(value * 100) / 100));

export const rate = unlessAbsent<number>((perSecond) => `${compact(perSecond)}/s`);

export const percent = unlessAbsent<number>((share) => `${Math.round(share * 100)}%`);

export const bytes = unlessAbsent<number>((size) => {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${threeDigits.format(size / 1024 ** power)} ${units[power] ?? ""}`;
});

const timeUnits = [
  { name: "y", seconds: 365.25 * 86_400, from: 2 },
  { name: "d", seconds: 86_400, from: 2 },
  { name: "h", seconds: 3600, from: 2 },
  { name: "min", seconds: 60, from: 2 },
  { name: "s", seconds: 1, from: 1 },
];

export const seconds = unlessAbsent<number>((span) => {
  const unit = timeUnits.find((each) => Math.abs(span) >= each.seconds * each.from);
  if (unit) return `${threeDigits.format(span / unit.seconds)} ${unit.name}`;
  return `${threeDigits.format(Math.round(span * 10_000) / 10)} ms`;
});

export const milliseconds = unlessAbsent<number>((span) => seconds(span / 1000));

export const dateTime = unlessAbsent<string>((iso) => iso.replace("T", " ").replace(/(\.\d+)?Z$/, ""));

function today(): string {
  return new Date().toISOString().slice(0, 10);
}

/** Leaves the date and an empty fraction out of today's times in a text. */
export function withShortTimes(text: string): string {
  return text.replace(new RegExp(`${today()}T([\\d:.]+?)(?:\\.000)?Z`, "g"), "$1");
}

/** The time of day, with the date unless that is today's. */
export const moment = unlessAbsent<string>((iso) => dateTime(iso).replace(`${today()} `, ""));

export function epochSeconds(iso: string): number {
  return Date.parse(iso) / 1000;
}

export function timeOfDay(sinceEpoch: number): string {
  return new Date(sinceEpoch * 1000).toISOString().slice(11, 19);
}

export function plural(amount: number, noun: string): string {
  return `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** The server's messages are clauses, made to follow "weir: ". */
export function sentence(clause: string): string {
  return clause.charAt(0).toUpperCase() + clause.slice(1) + (/[.!?]$/.test(clause) ? "" : ".");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
