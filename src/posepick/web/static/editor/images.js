// Images, fetched ahead. Many are kept as bytes, and a few decoded.

import { getBlob } from "../api.js";

function remembering(most, load) {
  const kept = new Map();
  return (path) => {
    const promise = kept.get(path) ?? load(path);
    kept.delete(path);
    kept.set(path, promise);
    promise.catch(() => kept.delete(path));
    if (kept.size > most) kept.delete(kept.keys().next().value);
    return promise;
  };
}

const bytesAt = remembering(40, getBlob);
const imageAt = remembering(6, async (path) => createImageBitmap(await bytesAt(path)));
const pathOf = (frame) => `frames/${frame.id}/image?key=${encodeURIComponent(frame.key)}`;

export const imageOf = (frame) => imageAt(pathOf(frame));
export const imageNear = (frame, offset) => imageAt(`frames/${frame.id}/near/image?offset=${offset}`);

// One at a time, so that a save never queues behind a burst of images. A failure is told on opening.
export async function preload(frames) {
  for (const [i, frame] of frames.entries()) await (i < 2 ? imageAt : bytesAt)(pathOf(frame)).catch(() => {});
}
