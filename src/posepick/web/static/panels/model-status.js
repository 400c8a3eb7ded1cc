// How the model stands, and which labels it doubts. The background process tells of it, but not while it
// trains, so the page asks for itself when what it was told is out of date.

import { get } from "../api.js";
import { changed, state } from "../state.js";

let own = null;
let asking = null;
const settled = new Set(); // ids of labels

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

// The labels that the server lists for a second look, less those that were accepted again since.
const listed = () => (standing()?.review ?? []).filter((doubt) => !settled.has(doubt.label));

export const settle = (label) => settled.add(label.id);
export const doubtsAbout = (frame) => listed().filter((doubt) => doubt.label === frame.label?.id);

// One entry a frame.
export const toReview = () =>
  listed().filter((doubt, i, all) => all.findIndex((d) => d.id === doubt.id) === i);
