// Choosing, defining and changing the project's keypoints.

import { post } from "../api.js";
import { dialog, make, onEnter, openDialog } from "../dom.js";
import { state } from "../state.js";
import { sync } from "../sync.js";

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

export function editSkeleton() {
  showForm(Boolean(state.project.skeleton));
}

// A button that marks `thing` for removal, and unmarks it again. Nothing changes until the form is saved.
function removable(thing, name) {
  const button = make("button", { ariaLabel: `Remove ${name}`, title: `Remove ${name}` }, "×");
  const row = make("div", { className: "row" }, thing, button);
  button.onclick = () => (button.ariaPressed = row.classList.toggle("removed"));
  return row;
}

const removed = (rows) => rows.flatMap((row, i) => (row.classList.contains("removed") ? [i] : []));

// With `keep`, the present keypoints stay, and may be renamed, removed and added to.
function showForm(keep) {
  const { skeleton, presets, counts } = state.project;
  const was = skeleton?.names ?? [];
  const problem = make("p", { className: "bad", role: "alert" });
  const send = (wanted) => async () => {
    try {
      await post("skeleton", { was, ...wanted() });
      await sync();
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  const renames = (keep ? was : []).map((value) => make("input", { value, ariaLabel: `Name of ${value}` }));
  const rows = renames.map((input) => removable(input, input.value));
  const edges = keep ? skeleton.edges : [];
  const titleOf = (edge) => edge.map((k) => was[k]).join(" – ");
  const joins = edges.map((edge) => removable(make("span", {}, titleOf(edge)), titleOf(edge)));
  const added = make("textarea", {
    id: "new-names",
    rows: keep ? 2 : 7,
    placeholder: keep ? "" : "nose\nleft_ear\nright_ear\ntail_base",
  });
  const lines = make("textarea", {
    id: "new-lines",
    rows: keep ? 2 : 3,
    placeholder: keep ? "" : "left_ear, nose, right_ear\nnose, tail_base",
  });
  const typed = () => {
    const remove = removed(rows);
    const kept = renames.filter((_, k) => !remove.includes(k)).map((input) => input.value.trim());
    if (kept.includes("")) throw new Error("A keypoint has no name. Give it one, or remove it with ×.");
    const names = [...kept, ...split(added.value, /[\n,;\t]/)];
    const unjoin = removed(joins).map((i) => edges[i]);
    return { keep, names, remove, unjoin, edges: edgesOf(lines.value, names) };
  };
  for (const input of renames) onEnter(input, send(typed));
  const preset = ([name, names]) =>
    make("button", { title: names.join(", "), onclick: send(() => ({ preset: name })) }, name);
  const opening = keep
    ? [
        make(
          "p",
          { className: "faint" },
          "Labels keep their points when you rename. A removed keypoint's points return if you add its name again.",
        ),
        make("div", { className: "renames" }, rows),
        make(
          "p",
          { id: "pairs", className: "faint" },
          `Pairs: ${skeleton.pairs.map(titleOf).join("; ") || "none"}`,
        ),
        joins.length && make("details", {}, make("summary", {}, "Lines"), joins),
      ]
    : [
        make("h3", {}, "A preset, for people or hands"),
        make("div", { className: "row" }, Object.entries(presets).map(preset)),
        make("h3", {}, "Or your own"),
        make("p", { className: "faint" }, "Names with left and right are paired. You can change them later."),
      ];
  openDialog(
    "skeleton",
    keep ? "Keypoints" : "Choose the keypoints",
    opening,
    make("label", {}, keep ? "Keypoints to add, one a line" : "Names, one a line, in clicking order", added),
    make("label", {}, `Lines to ${keep ? "add" : "draw"} (optional), as lists of names`, lines),
    problem,
    make(
      "div",
      { className: "row" },
      make("button", { className: "primary", onclick: send(typed) }, "Save keypoints"),
      keep &&
        !counts.labelled &&
        make("button", { onclick: () => showForm(false) }, "Choose other keypoints"),
    ),
  );
  if (!keep) added.focus();
}
