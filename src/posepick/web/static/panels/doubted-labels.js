// The labels that the server lists for a second look, less those that were accepted again since.

import { standing } from "./model-status.js";

const settled = new Set(); // ids of labels

const listed = () => (standing()?.review ?? []).filter((doubt) => !settled.has(doubt.label));

export const settle = (label) => settled.add(label.id);
export const doubtsAbout = (frame) => listed().filter((doubt) => doubt.label === frame.label?.id);

// One entry a frame.
export const toReview = () =>
  listed().filter((doubt, i, all) => all.findIndex((d) => d.id === doubt.id) === i);
