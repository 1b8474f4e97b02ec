// Days, weeks and months in the reader's zone, named as the server names them.

/** @typedef {"day" | "week" | "month"} Step */

/** More periods than this are not filled in, as when one thread has a wrong clock. */
const mostPeriods = 240;

/** The local midnight at which a day or a month begins. @param {string} name @param {number} [daysLater] */
export function startOf(name, daysLater = 0) {
  const [year, month, day = 1] = name.split("-").map(Number);
  return new Date(year, month - 1, day + daysLater);
}

/** @param {Date} date */
export const dayOf = (date) => [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((n) => String(n).padStart(2, "0")).join("-");

/** The period that a day is in. A week is named by its Monday. @param {string} day @param {Step} step */
function periodOf(day, step) {
  if (step === "month") return day.slice(0, 7);
  return step === "day" ? day : dayOf(startOf(day, -((startOf(day).getDay() + 6) % 7)));
}

/**
 * The periods that have usage, and those between them and the ends of the range.
 * @param {string[]} used "" is that of usage with no time
 * @param {{since: string, until: string}} range since may be ""
 * @param {Step} step
 */
export function periods(used, { since, until }, step) {
  const first = since ? periodOf(since, step) : used.filter(Boolean).sort()[0] ?? periodOf(until, step);
  const all = new Set(used);
  const days = { day: 1, week: 7, month: 31 }[step];
  for (let period = first; period <= periodOf(until, step); period = periodOf(dayOf(startOf(period, days)), step)) {
    all.add(period);
    if (all.size > mostPeriods) return [...new Set(used)].sort();
  }
  return [...all].sort();
}

/** @param {string} period @param {Step} step @param {boolean} [full] */
export function periodName(period, step, full) {
  if (!period) return "No date";
  if (step === "month") return startOf(period).toLocaleDateString(undefined, { month: "short", year: "numeric" });
  const day = startOf(period).toLocaleDateString(undefined, { month: "short", day: "numeric", year: full ? "numeric" : undefined });
  return full && step === "week" ? `Week of ${day}` : day;
}
