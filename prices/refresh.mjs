// Writes builtin.json from the npm package @pydantic/genai-prices: `make prices`.
// Arguments: the package's folder, and the day on which that version was published.
import { createRequire } from "node:module";

const [folder, date] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const { findProvider } = require(`${folder}/dist/index.cjs`);
const { name, version } = require(`${folder}/package.json`);

const members = {
  input_mtok: "input_cost_per_token",
  cache_read_mtok: "cache_read_input_token_cost",
  cache_write_mtok: "cache_creation_input_token_cost",
  cache_write_1h_mtok: "cache_creation_input_token_cost_above_1hr",
  output_mtok: "output_cost_per_token",
};

/** Returns prices in LiteLLM's spelling. */
function rates(prices, suffix) {
  const perToken = (dollars) => Number((dollars / 1e6).toPrecision(10));
  return Object.entries(members).flatMap(([from, to]) => {
    const price = prices[from];
    if (price === undefined) return [];
    const above = (price.tiers ?? []).map((tier) => [`${to}_above_${tier.start}_tokens${suffix}`, perToken(tier.price)]);
    return [[to + suffix, perToken(price.base ?? price)], ...above];
  });
}

/** A prefix admits only a date after it, so that a new model is not priced as an old one. */
function pattern(match) {
  if (match.or) return match.or.flatMap(pattern);
  if (match.regex) return [match.regex];
  const literal = (match.equals ?? match.starts_with ?? match.contains)?.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  if (literal === undefined) return [];
  return [match.equals ? `^${literal}$` : `^${literal}([-@]?(\\d{8}|\\d{4}-\\d{2}-\\d{2}|latest))?$`];
}

const from = (period) => period.constraint?.start_date ?? "";

function periods(model) {
  const standard = Array.isArray(model.prices) ? model.prices : [{ prices: model.prices }];
  const tiers = (model.price_variants ?? []).filter((v) => Object.keys(v.when).join() === "service_tier" && v.when.service_tier !== "default");
  return [...new Set([...standard, ...tiers].map(from))].sort().map((day) => {
    const base = standard.findLast((period) => from(period) <= day)?.prices ?? {};
    const inForce = tiers.filter((tier) => from(tier) <= day).sort((a, b) => from(a).localeCompare(from(b)));
    const all = [...rates(base, ""), ...inForce.flatMap((tier) => rates(tier.prices, `_${tier.when.service_tier}`))];
    return { from: day, rates: Object.fromEntries(all) };
  });
}

const models = ["openai", "anthropic", "moonshotai"].flatMap((provider) =>
  findProvider({ providerId: provider }).models.map((m) => ({ name: m.id, provider, match: pattern(m.match).join("|"), periods: periods(m) })),
);
const lines = models.filter((m) => m.match).map((m) => JSON.stringify(m));
console.log(`{"source":"${name} ${version}","date":"${date}","models":[\n${lines.join(",\n")}\n]}`);
