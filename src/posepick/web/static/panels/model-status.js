// How the model stands. The background process tells of it, but not while it trains, so the page asks for
// itself when what it was told is out of date.

import { get } from "../api.js";
import { changed, state } from "../state.js";

let own = null;
let asking = null;

// The newest that the page has, if any.
export function standing() {
  const told = state.project.loop.status;
  return own && !(told?.time > own.time) ? own : told;
}

// Whether it is of another model, target or skeleton than the project's.
export const isOutdated = () => standing()?.basis !== state.project.basis;

// An answer that was worked out after this call.
export async function askStanding() {
  await asking?.catch(() => {});
  asking ??= get("status").finally(() => (asking = null));
  own = await asking;
  changed();
}

export function followStanding() {
  if (standing() && isOutdated() && !asking) askStanding().catch(() => {});
}
