// The mouse, pen or finger on the stage: click to place, drag a point to move it, drag elsewhere to pan.

import { byId, toast } from "./dom.js";
import { isPlaced, OCCLUDED, VISIBLE } from "./edit.js";
import { changed, state } from "./state.js";
import { view } from "./view.js";

const marks = byId("marks");
const REACH = 12;
const SLIP = 5; // A click may move this far on screen and still be a click.
let press = null;

const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
const editable = () => state.edit && !state.near && state.showPoses;

function placeOf(event) {
  const corner = marks.getBoundingClientRect();
  return [event.clientX - corner.left, event.clientY - corner.top];
}

// The nearest point within reach. Of two that coincide, the selected one, or the selected subject's.
function pointAt(place) {
  if (!editable()) return null;
  const { subjects, active, point } = state.edit;
  let [best, least] = [null, REACH];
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

function click({ place, target, shift }) {
  const { edit } = state;
  if (state.near)
    return toast("This is a neighbouring frame. Press Esc to return to the one being labelled.");
  if (!editable()) return;
  const at = view.toPicture(place);
  if (edit.armed && Math.hypot(...minus(view.clamp(at), at)) * view.scale < REACH) {
    edit.place(view.clamp(at), shift ? OCCLUDED : VISIBLE);
  } else if (target) {
    edit.select(...target);
  }
}

function drag(place) {
  const { edit, target } = press;
  const [s, k] = target;
  if (!state.dragging) {
    edit.begin();
    // Mending a point in passing leaves the next one to place armed.
    if (!edit.armed || s !== edit.active || k === edit.point) edit.select(s, k);
    state.dragging = true;
  }
  const now = edit.subjects[s].points[k];
  const to = view.clamp(view.toPicture(minus(place, press.grip)));
  if (press.shift) edit.moveSubject(s, minus(to, now));
  else edit.move(s, k, to);
}

marks.onpointerdown = (event) => {
  if (press || !state.frame) return;
  document.activeElement.blur();
  const { edit } = state;
  const place = placeOf(event);
  const target = event.button === 1 ? null : pointAt(place);
  if (event.button === 2) {
    if (target)
      edit.mark(...target, edit.subjects[target[0]].visibility[target[1]] === VISIBLE ? OCCLUDED : VISIBLE);
    return changed();
  }
  const grip = target && minus(place, view.toScreen(edit.subjects[target[0]].points[target[1]]));
  press = { place, last: place, target, grip, edit, shift: event.shiftKey, moved: event.button !== 0 };
  marks.setPointerCapture(event.pointerId);
};

marks.onpointermove = (event) => {
  const place = (state.cursor = placeOf(event));
  if (!press) {
    state.hover = pointAt(place);
    return changed();
  }
  press.moved ||= Math.hypot(...minus(place, press.place)) > (press.target && !press.edit.armed ? 1 : SLIP);
  if (!press.moved || press.edit !== state.edit) return;
  if (press.target) drag(place);
  else view.pan(minus(place, press.last));
  press.last = place;
  changed();
};

marks.onpointerup = marks.onpointercancel = (event) => {
  if (state.dragging) press.edit.commit();
  else if (press && !press.moved && event.type === "pointerup" && press.edit === state.edit) click(press);
  press = null;
  state.dragging = false;
  state.hover = pointAt(placeOf(event));
  changed();
};

marks.onpointerleave = () => {
  state.cursor = state.hover = null;
  changed();
};

marks.oncontextmenu = (event) => event.preventDefault();

marks.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as small steps with Ctrl held.
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    view.zoom(Math.exp(-Math.max(-200, Math.min(200, pixels)) / 400), placeOf(event));
    changed();
  },
  { passive: false },
);
