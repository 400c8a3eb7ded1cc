// A label that the server did not take: show it, beside the other version if there is one, and ask.

import { counted, dialog, make, openDialog, toast } from "./dom.js";
import { drawPicture, drawPoses, penFor } from "./draw.js";
import { fitted, placedPoints } from "./edit.js";
import { imageOf } from "./images.js";
import { outbox } from "./outbox.js";
import { fetchFrame } from "./queue.js";
import { discard } from "./session.js";
import { state } from "./state.js";
import { View } from "./view.js";

const ROOM = [470, 380];
const MOST_MARKED = 6;

// The [subject, keypoint] where two labels disagree, if they are few enough to point out.
function differences(label, other) {
  const differs = (subject, twin, k) =>
    subject.visibility[k] !== twin?.visibility[k] ||
    [0, 1].some((i) => Math.abs(subject.points[k][i] - twin.points[k][i]) > 0.1);
  const found = label.subjects.flatMap((subject, s) =>
    subject.points.flatMap((_, k) => (differs(subject, other?.subjects[s], k) ? [[s, k]] : [])),
  );
  return found.length > MOST_MARKED ? [] : found;
}

function version(title, [label, other], skeleton, picture, button) {
  const canvas = picture && make("canvas");
  if (picture) {
    const pen = penFor(canvas, ROOM);
    const subjects = label.subjects.map((subject) => fitted(subject, skeleton.names.length));
    drawPicture(pen, picture.view, picture.image);
    drawPoses(pen, picture.view, skeleton, subjects, { names: "marked", marked: differences(label, other) });
  }
  const facts = `${counted(label.subjects.length, "subject")}${label.complete ? "" : ", others left out"}`;
  return make("section", {}, make("h3", {}, `${title}: ${facts}`), canvas, button);
}

function choice(text, act) {
  const onclick = async () => {
    dialog.close();
    try {
      await act();
      if (outbox.problems.length) await choose();
    } catch (error) {
      toast(error.message);
    }
  };
  return make("button", { onclick }, text);
}

async function pictureOf(frame, subjects) {
  const view = Object.assign(new View(), { size: frame.size, room: ROOM });
  view.showPoints(placedPoints(subjects));
  return imageOf(frame).then(
    (image) => ({ view, image }),
    () => null,
  );
}

export async function choose() {
  const [entry] = outbox.problems;
  if (!entry) return toast("There is nothing to settle.");
  const mine = entry.body;
  const frame = await fetchFrame(entry.frame).catch((error) =>
    error.status === 404 ? null : Promise.reject(error),
  );
  const theirs = entry.problem.conflict && frame?.label;
  const picture =
    frame?.key === mine.key && (await pictureOf(frame, [...mine.subjects, ...(theirs?.subjects ?? [])]));
  const skeleton = entry.problem.conflict
    ? state.project.skeleton
    : { names: mine.names, edges: [], pairs: [] };
  const keep = choice("Keep mine", () => outbox.sendOver(entry, theirs?.id ?? null));
  const drop = choice(theirs ? "Keep the saved one" : "Discard it", () => discard(entry));
  const versions = [
    version("Yours", [mine, theirs || null], skeleton, picture, entry.problem.conflict ? keep : drop),
    theirs && version("Already saved", [theirs, mine], skeleton, picture, drop),
  ];
  const why = theirs
    ? "It was labelled in another tab or tool in the meantime. If you keep yours, the other stays in its history."
    : entry.problem.message;
  openDialog(
    "conflict",
    `Not saved: ${entry.title}`,
    make("p", {}, why),
    make("div", { className: "versions" }, versions),
  );
}

// Ask at once, unless the user is in the middle of something. The header keeps offering it.
outbox.onProblem = () => state.project && !dialog.open && !state.dragging && choose().catch(() => {});
