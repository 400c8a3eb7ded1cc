// Choosing, defining and changing the project's keypoints.

import { byId, make, onEnter, openForm, set } from "../dom.js";
import { state } from "../state.js";
import { submitting } from "../sync.js";

const split = (text, separator) =>
  text
    .split(separator)
    .map((part) => part.trim())
    .filter(Boolean);

// Each line of `text` is a chain of names to join.
function edgesOf(text, names) {
  return split(text, "\n").flatMap((line) => {
    const chain = split(line, /[,;\t]/);
    const unknown = chain.find((name) => !names.includes(name));
    if (unknown) throw new Error(`There is no keypoint “${unknown}”. Put commas between the names to join.`);
    return chain.slice(1).map((name, i) => [names.indexOf(chain[i]), names.indexOf(name)]);
  });
}

// The `kept` names with those that were typed, and the lines that were typed.
function typed(kept) {
  const names = [...kept, ...split(byId("new-names").value, /[\n,;\t]/)];
  return { names, edges: edgesOf(byId("new-lines").value, names) };
}

// A button that marks `thing` for removal, and unmarks it again. Nothing changes until the form is saved.
function removable(thing, name) {
  const button = make("button", { ariaLabel: `Remove ${name}`, title: `Remove ${name}` }, "×");
  const row = make("div", { className: "row" }, thing, button);
  button.onclick = () => (button.ariaPressed = row.classList.toggle("removed"));
  return row;
}

const removed = (rows) => rows.flatMap((row, i) => (row.classList.contains("removed") ? [i] : []));

function chooseKeypoints() {
  const was = state.project.skeleton?.names ?? [];
  openForm("skeleton", "Choose the keypoints", "choose-keypoints");
  for (const [preset, names] of Object.entries(state.project.presets)) {
    const onclick = submitting("skeleton", () => ({ was, preset }));
    byId("presets").append(make("button", { title: names.join(", "), onclick }, preset));
  }
  byId("save").onclick = submitting("skeleton", () => ({ was, ...typed([]) }));
  byId("new-names").focus();
}

// The present keypoints stay, and may be renamed, removed and added to.
function changeKeypoints() {
  const { names: was, edges, pairs } = state.project.skeleton;
  const titleOf = (edge) => edge.map((k) => was[k]).join(" – ");
  const renames = was.map((value) => make("input", { value, ariaLabel: `Name of ${value}` }));
  const rows = renames.map((input) => removable(input, input.value));
  const joins = edges.map((edge) => removable(make("span", {}, titleOf(edge)), titleOf(edge)));
  const save = submitting("skeleton", () => {
    const remove = removed(rows);
    const kept = renames.filter((_, k) => !remove.includes(k)).map((input) => input.value.trim());
    if (kept.includes("")) throw new Error("A keypoint has no name. Give it one, or remove it with ×.");
    return { was, keep: true, remove, unjoin: removed(joins).map((i) => edges[i]), ...typed(kept) };
  });
  openForm("skeleton", "Keypoints", "change-keypoints");
  byId("renames").append(...rows);
  byId("pairs").textContent = `Pairs: ${pairs.map(titleOf).join("; ") || "none"}`;
  byId("lines").append(...joins);
  byId("lines").hidden = !joins.length;
  set("others", { onclick: chooseKeypoints, hidden: state.project.counts.labelled > 0 });
  byId("save").onclick = save;
  for (const input of renames) onEnter(input, save);
}

export const editSkeleton = () => (state.project.skeleton ? changeKeypoints() : chooseKeypoints());
