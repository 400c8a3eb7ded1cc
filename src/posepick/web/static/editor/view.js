// Between a picture's coordinates, where (0, 0) is the centre of the top-left pixel, and the screen's.

import { boundsOf, clamp } from "./edit.js";

const MOST_ZOOM = 64;
const MOST_AUTO_ZOOM = 5;

export class View {
  scale = 1;
  origin = [0, 0]; // where the picture's top-left corner is on screen
  size = [1, 1]; // of the picture
  room = [1, 1]; // on screen

  toScreen = (point) => [0, 1].map((i) => this.origin[i] + (point[i] + 0.5) * this.scale);
  toPicture = (place) => [0, 1].map((i) => (place[i] - this.origin[i]) / this.scale - 0.5);
  clamp = (point) => point.map((value, i) => clamp(value, -0.5, this.size[i] - 0.5));
  holds = (point) => this.size.every((side, i) => -0.5 <= point[i] && point[i] <= side - 0.5);

  get wholeScale() {
    return Math.min(this.room[0] / this.size[0], this.room[1] / this.size[1]);
  }

  get showsAll() {
    return this.origin.every((at, i) => at > -1 && at + this.size[i] * this.scale < this.room[i] + 1);
  }

  // Centre on a point, but leave no more margin round the picture than needed.
  #centre(point, scale) {
    this.scale = scale;
    this.origin = this.room.map((room, i) => {
      const spare = room - this.size[i] * scale;
      return spare > 0 ? spare / 2 : clamp(room / 2 - (point[i] + 0.5) * scale, spare, 0);
    });
  }

  showAll() {
    this.#centre([0, 0], this.wholeScale);
  }

  // Zoom to the points and at least `span` pixels each way, unless that enlarges by less than `worthwhile`.
  showPoints(points, { span = 0, worthwhile = 1 } = {}) {
    if (!points.length) return this.showAll();
    const ends = boundsOf(points.map(this.clamp));
    const scales = ends.map(([low, high], i) => (0.7 * this.room[i]) / Math.max(high - low, span));
    const scale = Math.min(...scales, MOST_AUTO_ZOOM);
    if (scale < worthwhile * this.wholeScale) return this.showAll();
    const middle = ends.map(([low, high]) => (low + high) / 2);
    this.#centre(middle, scale);
  }

  // Show the whole picture if any of the points is out of view.
  reveal(points) {
    const outside = (point) =>
      this.toScreen(this.clamp(point)).some((at, i) => at < -1 || at > this.room[i] + 1);
    if (points.some(outside)) this.showAll();
  }

  zoom(factor, at = this.room.map((room) => room / 2)) {
    const scale = clamp(this.scale * factor, this.wholeScale / 2, Math.max(MOST_ZOOM, this.wholeScale));
    this.origin = this.origin.map((corner, i) => at[i] - ((at[i] - corner) * scale) / this.scale);
    this.scale = scale;
  }

  // Some of the picture always stays in view.
  pan(by) {
    const least = this.size.map((side) => 40 - side * this.scale);
    this.origin = this.origin.map((at, i) => clamp(at + by[i], least[i], this.room[i] - 40));
  }
}

export const view = new View();
