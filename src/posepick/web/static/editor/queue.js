// The frames that the page holds, and which of them comes next.

import { get } from "../api.js";
import { outbox, withUnsent } from "../saving/outbox.js";
import { changed, state } from "../state.js";
import { preload } from "./images.js";

const IN_HAND = 4;
const known = new Map();
const confirmed = new Map(); // by frame id, when the server last confirmed a change to it
const finished = new Map(); // by frame id, when it was last known to be accepted or skipped
let upcoming = [];
let [asked, heard] = [0, 0];

// An answer, and a function that takes in the frames that it holds. One that was overtaken by a save
// must not undo it.
async function ask(path) {
  const began = performance.now();
  // These may be confirmed, to any tab, after the server has answered that their frames are queued.
  for (const entry of outbox.entries) {
    if (entry.kind === "requeue") finished.delete(entry.frame);
    else finished.set(entry.frame, began);
  }
  const remember = (frame) => {
    if (finished.get(frame.id) < began) finished.delete(frame.id);
    const held = known.get(frame.id);
    if (held?.key !== frame.key) return known.set(frame.id, frame).get(frame.id);
    return confirmed.get(frame.id) > began ? held : Object.assign(held, frame);
  };
  return [await get(path), remember];
}

export const held = (id) => known.get(id);
export const confirm = (id) => confirmed.set(id, performance.now());
export const finish = (frame) => finished.set(frame.id, performance.now());
export const reopen = (id) => finished.delete(id);

export async function fetchFrame(id) {
  const [frame, remember] = await ask(`frames/${id}`);
  return remember(frame);
}

// The queued frames in the order that they will be shown: on from the present one, and round to the start.
export function ahead() {
  const here = state.frame?.id ?? 0;
  return upcoming
    .filter((frame) => frame.id !== here && !finished.has(frame.id) && withUnsent(frame).state === "queued")
    .sort((a, b) => (a.id < here) - (b.id < here) || a.id - b.id);
}

// Those that come after the present one. The server may have more of them than the page holds.
export const later = () => ahead().filter((frame) => frame.id > (state.frame?.id ?? 0));

export async function refresh() {
  const mine = ++asked;
  const quiet = !outbox.entries.length;
  // From the present frame itself, so that a newer pre-label for it is heard of too.
  const [answer, remember] = await ask(`queue?after=${Math.max(0, (state.frame?.id ?? 0) - 1)}`);
  if (mine < heard) return;
  heard = mine;
  upcoming = answer.frames.map(remember);
  if (quiet && !outbox.entries.length) state.latest = answer.latest;
  preload(ahead());
  changed();
}

// The frame on screen, which the queue no longer tells of once it is labelled or skipped.
export async function refreshShown() {
  if (state.frame && !upcoming.includes(state.frame)) await fetchFrame(state.frame.id).catch(() => {});
}

// After a step along the queue, the frames in hand will do. A failure is told by the next poll.
export function lookAhead() {
  if (upcoming.includes(state.frame) && later().length >= IN_HAND) preload(ahead());
  else refresh().catch(() => {});
}
