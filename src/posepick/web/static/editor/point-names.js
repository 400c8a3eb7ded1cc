// Writing names beside points, clear of the points and of each other.

import { boundsOf, clamp } from "./edit.js";

const SLIM = 130; // A subject no wider than this on screen is kept wholly clear of names.
const HEIGHT = 15;
const DISTANCES = [16, 30, 48, 70, 100, 140];
const TURNS = [0, 0.4, -0.4, 0.8, -0.8, 1.3, -1.3, 1.9, -1.9, Math.PI];

const overlap = (a, b) =>
  a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];

function boxOf(body) {
  const [[left, right], [top, bottom]] = boundsOf(body);
  return [left, top, right - left, bottom - top];
}

// Outwards from the subject, and so mostly across a long one. Its number goes above it.
function outwards({ place, body, badge }) {
  const [x, y, width, height] = boxOf(body).map((value) => value + 1);
  const [across, down] = [(place[0] - x) / width - 0.5, (place[1] - y) / height - 0.5];
  return badge ? -Math.PI / 2 : Math.atan2(down * width ** 2, across * height ** 2);
}

// The nearest free box.
function freeBox(tag, width, taken, room) {
  const [{ place }, away] = [tag, outwards(tag)];
  for (const distance of DISTANCES) {
    for (const turn of TURNS) {
      const [dx, dy] = [Math.cos(away + turn), Math.sin(away + turn)];
      const lean = (along) => 0.5 - clamp(1.5 * along, -0.5, 0.5);
      const x = place[0] + dx * distance - width * lean(dx);
      const y = place[1] + dy * distance - HEIGHT * lean(dy);
      const box = [x, y, width, HEIGHT];
      const inside = x >= 0 && y >= 0 && x + width <= room[0] && y + HEIGHT <= room[1];
      if (inside && !taken.some((other) => overlap(box, other))) return box;
    }
  }
  return null;
}

export function drawNames(pen, tags, bodies, room) {
  const taken = bodies.flat().map(([x, y]) => [x - 10, y - 10, 20, 20]);
  taken.push(...bodies.map(boxOf).filter((box) => Math.min(box[2], box[3]) < SLIM));
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle", lineWidth: 1 });
  for (const tag of tags) {
    if (tag.place.some((at, i) => at < 0 || at > room[i])) continue;
    const text = tag.text.length > 30 ? `${tag.text.slice(0, 29)}…` : tag.text;
    const box = freeBox(tag, pen.measureText(text).width + 6, taken, room);
    if (!box) continue;
    taken.push(box);
    if (!tag.badge) {
      pen.beginPath();
      pen.moveTo(...tag.place);
      pen.lineTo(...tag.place.map((at, i) => clamp(at, box[i], box[i] + box[i + 2])));
      pen.strokeStyle = `${tag.colour}80`;
      pen.stroke();
    }
    pen.fillStyle = tag.badge ? tag.colour : "#000a";
    pen.fillRect(...box);
    pen.fillStyle = tag.badge ? "#000" : tag.colour;
    pen.fillText(text, box[0] + 3, box[1] + HEIGHT / 2 + 1);
  }
}

// The name of the point to click next, where the eyes already are.
export function drawPrompt(pen, text, colour, [x, y]) {
  pen.font = "bold 13px system-ui, sans-serif";
  pen.fillStyle = colour;
  pen.fillRect(x + 26, y + 20, pen.measureText(text).width + 8, 18);
  pen.fillStyle = "#000";
  pen.fillText(text, x + 30, y + 30);
}
