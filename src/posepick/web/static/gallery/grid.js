// The gallery's grid. Tiles are added as the user scrolls, so thousands of labels open as quickly as ten.

import { byId, counted, make, set, setOptions, toast } from "../dom.js";
import { ABSENT, OCCLUDED, UNLABELLED } from "../editor/edit.js";
import { visit } from "../editor/navigation.js";
import { footage } from "../footage.js";
import { toReview } from "../panels/model-status.js";
import { changed, onChange, state } from "../state.js";
import { onView } from "../views.js";
import { toFill } from "./filling.js";
import { chosenKeypoint, entries, follow, held, restore, withdraw, withdrawn } from "./labels.js";
import { cropOf, forgetCrop } from "./tiles.js";

const PAGE = 60;
const UNUSUAL = 100; // A doubt is in thousandths of the mean distance between a subject's points.
const FLAGS = { [UNLABELLED]: "not labelled", [ABSENT]: "absent", [OCCLUDED]: "occluded" };
const LISTS = ["gallery-keypoint", "gallery-source", "gallery-order"].map(byId);
const [grid, scroller] = ["tiles", "tiles-scroll"].map(byId);
let [listed, facts, tiles] = [[], [], new Map()];
let count = PAGE;
let opened = null; // the place in the grid of the tile that was last opened

const told = (act) => () => act().catch((error) => toast(error.message));

// [text, class]
function remarkOn({ label, subject, k, finding, doubt }) {
  if (withdrawn.has(label.id)) return ["withdrawn", "bad"];
  if (!subject) return ["empty frame", "faint"];
  if (finding && doubt > 1000) return [finding.reason, "warn"];
  if (doubt >= UNUSUAL) return ["unusual shape", "warn"];
  return [FLAGS[subject.visibility[k]] ?? (label.audit ? "audit frame" : ""), "faint"];
}

function titleOf({ label }) {
  const source = footage.sources.length > 1 && footage.sources.find(({ id }) => id === label.source);
  return [label.file ?? `frame ${label.frame}`, source?.name].filter(Boolean).join(", ");
}

async function open(tile) {
  opened = [...grid.children].indexOf(tile);
  await visit(tile.entry.label.id, "Back to the gallery");
  const { s, k, subject } = tile.entry;
  if (subject && state.edit?.subjects[s])
    state.edit.select(s, k < 0 ? null : k, k >= 0 && subject.visibility[k] < 0);
  changed();
}

function tileOf(entry) {
  const [title, [remark, className]] = [titleOf(entry), remarkOn(entry)];
  const isWithdrawn = withdrawn.has(entry.label.id);
  const key = JSON.stringify([
    entry.label.label,
    entry.s,
    entry.k,
    title,
    remark,
    state.project.skeleton.edges,
    held.ids,
  ]);
  if (tiles.has(key)) return [key, tiles.get(key)];
  const tile = make("figure", { entry, className: isWithdrawn ? "withdrawn" : "" });
  const onclick = told(() => open(tile));
  const picture = make("button", { className: "crop", ariaLabel: `Open ${title}`, onclick });
  const [text, act] = isWithdrawn ? ["Restore", restore] : ["Withdraw", withdraw];
  const change = make(
    "button",
    { className: "change", ariaLabel: `${text} ${title}`, onclick: told(() => act(entry.label)) },
    text,
  );
  picture.append(cropOf(entry, state.project.skeleton));
  const caption = [make("span", { title }, title), make("span", { className, title: remark }, remark)];
  tile.append(picture, change, make("figcaption", { onclick }, caption));
  return [key, tile];
}

export const focusedTile = () => document.activeElement.closest("#tiles figure");
const focus = (at) => grid.children[Math.min(at, grid.children.length - 1)]?.firstChild.focus();

function fill() {
  const focused = [...grid.children].indexOf(focusedTile());
  const now = new Map(listed.slice(0, count).map(tileOf));
  for (const [key, tile] of tiles) if (!now.has(key)) forgetCrop(tile);
  tiles = now;
  grid.replaceChildren(...tiles.values());
  if (focused >= 0)
    grid.children[Math.min(focused, tiles.size - 1)]?.firstChild.focus({ preventScroll: true });
  // Observed afresh, it tells at once if the grid still ends in view.
  atEnd.disconnect();
  if (count < listed.length) atEnd.observe(byId("tiles-end"));
}

const atEnd = new IntersectionObserver(
  (changes) => {
    if (!changes.at(-1).isIntersecting) return;
    count += PAGE;
    fill();
  },
  { root: scroller, rootMargin: "400px" },
);

export function moveFocus(key) {
  const at = [...grid.children].indexOf(focusedTile());
  const across = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key];
  focus(at < 0 ? 0 : at + by < 0 ? at : at + by);
}

function paintBar({ skeleton }) {
  const keypoints = skeleton?.ids.map((id, k) => [id, skeleton.names[k]]) ?? [];
  setOptions("gallery-keypoint", [["", "whole skeletons"], ...keypoints]);
  setOptions("gallery-source", [["", "all footage"], ...footage.sources.map(({ id, name }) => [id, name])]);
}

function paintCounts() {
  const labels = new Set(listed.map(({ label }) => label.id).filter((id) => !withdrawn.has(id))).size;
  const hint =
    chosenKeypoint() < 0 ? "Click one to mend it." : "The ring should be on the same spot in each.";
  set("gallery-count", { textContent: listed.length ? `${counted(labels, "label")}. ${hint}` : "" });
  const none = held.labels?.length
    ? "No label is from this source."
    : "There are no labels yet. Those that you accept under Label appear here.";
  set("gallery-empty", {
    textContent: held.failure ?? (held.labels ? none : "Loading…"),
    hidden: listed.length > 0 && !held.failure,
  });
  const { name, frames } = toFill();
  set("fill", {
    textContent: `Fill in ${name} in ${counted(frames.length, "label")}`,
    hidden: !frames.length,
  });
}

onChange(() => {
  if (state.view !== "gallery") return;
  follow();
  paintBar(state.project);
  if (held.labels && String(held.ids) !== String(state.project.skeleton?.ids ?? [])) return;
  const rest = [
    LISTS.map((list) => list.value),
    toReview(),
    [...withdrawn.keys()],
    state.project.skeleton,
    footage.sources.length,
  ];
  const now = [held.labels, held.failure, JSON.stringify(rest)];
  if (now.every((fact, i) => fact === facts[i])) return;
  facts = now;
  listed = entries();
  fill();
  paintCounts();
});

for (const list of LISTS) {
  list.onchange = () => {
    count = PAGE;
    scroller.scrollTop = 0;
    changed();
  };
}

onView((view) => {
  if (view === "gallery" && opened !== null) focus(opened);
  if (view !== "label") opened = null;
});
