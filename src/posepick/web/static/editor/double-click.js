// Telling the second press of a double-click, wherever the first one fell.

const [DOUBLE_MS, DOUBLE_PIXELS] = [500, 4];
let first = null;
let second = false;

export const isSecondPress = () => second;

function notePress(event) {
  const near =
    first && Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < DOUBLE_PIXELS;
  second = Boolean(near) && event.timeStamp - first.timeStamp < DOUBLE_MS;
  if (!second) first = event;
}

addEventListener("pointerdown", notePress, true);
addEventListener("keydown", (event) => event.key === "Shift" || (first = null), true);
