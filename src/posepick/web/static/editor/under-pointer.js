// What lies under the pointer: what a key acts on, and whether a click selects or places.

import { state } from "../state.js";
import { boundsOf, isPlaced, placedPoints } from "./edit.js";
import { view } from "./view.js";

export const REACH = 12;
const DOT = 5; // on screen, with its outline

export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const editable = () => state.edit && !state.near && state.showPoses;

// The nearest point within reach. Of two that coincide, the selected one, or the selected subject's.
export function pointAt(place, reach = REACH) {
  if (!editable()) return null;
  const { subjects, active, point } = state.edit;
  let [best, least] = [null, reach];
  subjects.forEach((subject, s) => {
    subject.points.forEach((at, k) => {
      if (!isPlaced(subject, k)) return;
      const favour = s === active ? 1 + (k === point) : 0;
      const distance = Math.hypot(...minus(view.toScreen(at), place)) - favour;
      if (distance < least) [best, least] = [[s, k], distance];
    });
  });
  return best;
}

// Of the subjects whose points lie round the place, the one with the nearest point.
function subjectAt(place) {
  if (!editable()) return null;
  let [best, least] = [null, Infinity];
  state.edit.subjects.forEach((subject, s) => {
    const body = placedPoints([subject]).map(view.toScreen);
    const within = boundsOf(body).every(([low, high], i) => low - DOT <= place[i] && place[i] <= high + DOT);
    const distance = Math.min(...body.map((at) => Math.hypot(...minus(at, place))));
    if (within && distance < least) [best, least] = [s, distance];
  });
  return best;
}

// Note what is under the pointer now. With no place, keys act on the selection until the pointer moves.
export function aimAt(place) {
  state.hover = place && pointAt(place);
  state.over = place && (state.hover?.[0] ?? subjectAt(place));
  if (String(state.hover) !== String(state.justPlaced)) state.justPlaced = null;
}

// After the points or the view have changed under a pointer that rests.
export const aimAgain = () => state.over !== null && aimAt(state.cursor);

// The [subject, keypoint] or [subject] that a click here selects, or null if it would place a point.
export function selectedByClick(place) {
  const { edit } = state;
  if (!editable() || edit.chosen) return null;
  if (edit.armed && edit.clickingThrough) {
    // A subject's own points may well coincide, and others may lie close.
    const target = pointAt(place, DOT);
    return target?.[0] === edit.active ? null : target;
  }
  const [target, s] = [pointAt(place), subjectAt(place)];
  return target ?? (s === null || s === edit.active ? null : [s]);
}

// The point under the pointer, or else the selected one.
export const pointedPoint = ({ active, point } = state.edit) =>
  state.hover ?? (point === null ? null : [active, point]);

// The edit, with the subject under the pointer selected if there is one.
export function onPointedSubject({ edit, over } = state) {
  if (over !== null && over !== edit.active) edit.select(over);
  return edit;
}
