// Says what an envelope lacks, and where it leads.

import { h } from "./dom.js";
import { linkTo } from "./route.js";

/** @import {Envelope} from "./types.js" */

/** @param {...Envelope?} envelopes */
export function marks(...envelopes) {
  const found = [
    envelopes.some((e) => e?.partial) && h("span.mark.warn", {}, "Partial: never completed"),
    envelopes.some((e) => e?.truncated) && h("span.mark.warn", {}, "Truncated: the record holds only a part"),
    ...envelopes.flatMap((e) => e?.details?.child_thread_ids ?? [])
      .map((id) => h("a.mark", { href: linkTo(id), title: id }, "Open sub-agent →")),
  ];
  return found.some(Boolean) && h("div.marks", {}, found);
}
