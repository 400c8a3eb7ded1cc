// One frame's label as it is being made, with its undo history. Nothing here touches the page.

export const [UNLABELLED, ABSENT, OCCLUDED, VISIBLE] = [-1, 0, 1, 2];
export const isPlaced = (subject, k) => subject.visibility[k] > 0;
export const placedPoints = (subjects) => subjects.flatMap((s) => s.points.filter((_, k) => isPlaced(s, k)));

// The lowest and highest x, then y.
export function boundsOf(points) {
  const sorted = [0, 1].map((i) => points.map((point) => point[i]).sort((a, b) => a - b));
  return sorted.map((values) => [values[0], values.at(-1)]);
}

// The longest side of any subject, or 0.
export const largestSpan = (subjects) =>
  Math.max(0, ...subjects.flatMap((s) => boundsOf(placedPoints([s])).map(([low, high]) => high - low || 0)));

// A copy with exactly `count` keypoints. Those added since it was made are not yet labelled.
export function fitted(subject, count) {
  const { track = null, category = null, box = null, area = null, crowd = false } = subject;
  const each = (get) => Array.from({ length: count }, (_, k) => get(k));
  return {
    points: each((k) => [...(subject.points?.[k] ?? [null, null])]),
    visibility: each((k) => subject.visibility?.[k] ?? UNLABELLED),
    suspect: each((k) => subject.suspect?.[k] ?? false),
    ...{ track, category, box, area, crowd },
  };
}

export class Edit {
  active = 0; // the selected subject
  point = null; // its selected keypoint
  armed = false; // whether a click places that keypoint
  dirty = false; // whether there is work here that has not been accepted
  run = null; // whose prediction it started from
  onEdit = () => {};
  #past = [];
  #future = [];

  // `base` is the label that this one will replace.
  constructor(names, { subjects, complete }, base) {
    Object.assign(this, { subjects, complete, base });
    this.useNames(names);
  }

  get subject() {
    return this.subjects[this.active];
  }

  get count() {
    return this.names.length;
  }

  get touched() {
    return this.dirty || this.#past.length > 0 || this.#future.length > 0;
  }

  useNames(names) {
    this.names = names;
    this.#restore(this);
  }

  #restore({ subjects, complete, active }) {
    this.subjects = subjects.map((subject) => fitted(subject, this.count));
    this.complete = complete;
    this.select(Math.max(0, Math.min(active, subjects.length - 1)));
  }

  #snapshot() {
    return structuredClone({ subjects: this.subjects, complete: this.complete, active: this.active });
  }

  // Start a step that can be undone.
  begin() {
    this.#past.push(this.#snapshot());
    this.#future = [];
  }

  commit() {
    this.dirty = true;
    this.onEdit(this);
  }

  change(work) {
    this.begin();
    work();
    this.commit();
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#snapshot());
    this.#restore(from.pop());
    this.commit();
  }

  // Select a subject. With no keypoint given, the next one to be labelled is armed.
  select(active, point = null, armed = false) {
    Object.assign(this, { active, point, armed });
    if (point === null) this.#advance(-1);
  }

  #advance(from) {
    const flags = this.subject?.visibility ?? [];
    const later = flags.indexOf(UNLABELLED, from + 1);
    const next = later >= 0 ? later : flags.indexOf(UNLABELLED);
    this.armed = next >= 0;
    if (this.armed) this.point = next;
  }

  step(by) {
    const from = this.point ?? (by > 0 ? -1 : 0);
    if (this.subject) this.select(this.active, (from + by + this.count) % this.count, true);
  }

  // A point that moves loses its depth, which was that of the old place.
  move(s, k, [x, y]) {
    this.subjects[s].points[k] = [x, y];
    this.subjects[s].suspect[k] = false;
  }

  moveSubject(s, [dx, dy]) {
    const subject = this.subjects[s];
    subject.points = subject.points.map((p, k) => (isPlaced(subject, k) ? [p[0] + dx, p[1] + dy] : p));
    subject.box &&= [subject.box[0] + dx, subject.box[1] + dy, ...subject.box.slice(2)];
  }

  place(at, visibility) {
    this.change(() => {
      this.move(this.active, this.point, at);
      this.subject.visibility[this.point] = visibility;
      this.#advance(this.point);
    });
  }

  mark(s, k, visibility) {
    this.change(() => {
      const subject = this.subjects[s];
      subject.visibility[k] = visibility;
      subject.suspect[k] = false;
      if (visibility > 0) return;
      subject.points[k] = [null, null];
      this.select(s, k);
      this.#advance(k);
    });
  }

  replace(subjects, complete = this.complete, active = 0) {
    this.change(() => this.#restore({ subjects, complete, active }));
  }

  add() {
    const blank = this.subjects.findIndex((s) => !s.box && s.visibility.every((flag) => flag === UNLABELLED));
    if (blank >= 0) return this.select(blank);
    this.replace(
      [...this.subjects, { category: this.subject?.category }],
      this.complete,
      this.subjects.length,
    );
  }

  remove() {
    this.replace(this.subjects.toSpliced(this.active, 1), this.complete, this.active);
  }

  clearPoints() {
    const cleared = { ...this.subject, points: null, visibility: null, suspect: null };
    this.replace(this.subjects.with(this.active, cleared), this.complete, this.active);
  }

  swap(pairs) {
    this.change(() => {
      for (const column of [this.subject.points, this.subject.visibility, this.subject.suspect]) {
        for (const [a, b] of pairs) [column[a], column[b]] = [column[b], column[a]];
      }
      this.select(this.active);
    });
  }

  // What is saved. A subject that was added and never placed is left out.
  label() {
    const real = this.subjects.filter((s) => s.box || s.crowd || s.visibility.some((flag) => flag > 0));
    return structuredClone({ subjects: real.map(({ suspect, ...rest }) => rest), complete: this.complete });
  }
}
