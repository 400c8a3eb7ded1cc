// Unsent labels and drafts follow a project to another port.
//
// A browser keeps its storage apart for each port, but shares its cookies between them. So the page at
// each port keeps a count of what it holds in one cookie, and a copy, the parcel, in others. A page at
// another port takes the parcel over and leaves a receipt, on which the first lets go of what was in it.
// A parcel's path holds the token, so that no other server is sent it, or can forge one.

import { get, token } from "../api.js";
import { state } from "../state.js";
import { DRAFT } from "./drafts.js";
import { UNSENT } from "./outbox.js";
import { browserStore, identity } from "./storage.js";

const [PIECES, PIECE_BYTES] = [15, 4000];
const ROOM = 44_000; // bytes of JSON that fit those pieces as base64
const LIFE_SECONDS = 400 * 24 * 3600;
const HERE = location.port || "80";
const COUNT = `posepick-${identity}-`;
const receiptOf = (port) => `posepick-taken-${identity}-${port}`;
const parcelOf = (port) => `parcels/${token}/${port}`;

const cookies = () => new Map(document.cookie.split("; ").map((cookie) => cookie.split("=", 2)));

// An empty value removes it.
function setCookie(name, value, path = "/") {
  document.cookie = `${name}=${value}; path=${path}; max-age=${value ? LIFE_SECONDS : 0}; samesite=strict`;
}

export const browserId = cookies().get("posepick-browser") ?? crypto.randomUUID();
setCookie("posepick-browser", browserId);

const bytesOf = (value) => new TextEncoder().encode(JSON.stringify(value));
const encoded = (value) => btoa(String.fromCharCode(...bytesOf(value)));
const decoded = (text) =>
  JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))));

const countsOf = (records) =>
  [UNSENT, DRAFT].map((start) => records.filter(([key]) => key.startsWith(start)).length);

function setCount(port, [unsent, drafts], cutOff) {
  setCookie(COUNT + port, unsent + drafts ? `${unsent}.${drafts}.${Number(cutOff)}` : "");
}

// What the pages at other ports hold, and whether they have lost their server.
export function otherPorts() {
  return [...cookies()]
    .filter(([name]) => name.startsWith(COUNT) && name !== COUNT + HERE)
    .map(([name, value]) => {
      const [unsent, drafts, cutOff] = value.split(".").map(Number);
      return { port: Number(name.slice(COUNT.length)), unsent, drafts, cutOff };
    });
}

function letGoOfTaken() {
  const receipt = cookies().get(receiptOf(HERE));
  if (!receipt) return;
  const packed = browserStore.get("packed");
  for (const [key, value] of packed?.stamp === receipt ? packed.records : []) {
    if (JSON.stringify(browserStore.get(key)) === JSON.stringify(value)) browserStore.remove(key);
  }
  setCookie(receiptOf(HERE), "");
}

function pack() {
  letGoOfTaken();
  const held = [UNSENT, DRAFT].flatMap((start) => browserStore.startingWith(start));
  const packed = browserStore.get("packed");
  let room = ROOM;
  const records = held.filter((record) => (room -= bytesOf(record).length + 1) >= 0);
  setCount(HERE, countsOf(held), Boolean(state.trouble));
  if (JSON.stringify(records) === JSON.stringify(packed?.records ?? [])) return;

  const stamp = crypto.randomUUID();
  const text = records.length ? encoded(records) : "";
  const pieces = Math.ceil(text.length / PIECE_BYTES);
  for (let i = 0; i < Math.min(PIECES, Math.max(pieces, packed?.pieces ?? 0)); i++) {
    const piece = text.slice(i * PIECE_BYTES, (i + 1) * PIECE_BYTES);
    setCookie(`piece${i}`, piece && `${stamp}.${pieces}.${piece}`, `/api/${parcelOf(HERE)}`);
  }
  browserStore.set("packed", { stamp, pieces, records });
}

async function takeOver({ port, unsent, drafts, cutOff }) {
  const sent = await get(parcelOf(port));
  const [stamp, count = 0] = sent.piece0?.split(".") ?? [];
  const pieces = Array.from({ length: Number(count) }, (_, i) => sent[`piece${i}`]?.split(".") ?? []);
  const whole = pieces.length && pieces.every((piece) => piece[0] === stamp);
  if (!whole || cookies().get(receiptOf(port)) === stamp) return;

  const records = decoded(pieces.map((piece) => piece[2]).join(""));
  for (const [key, value] of records) browserStore.set(key, value);
  if (browserStore.failed) return;
  const taken = countsOf(records);
  setCookie(receiptOf(port), stamp);
  const left = [unsent - taken[0], drafts - taken[1]].map((count) => Math.max(count, 0));
  setCount(port, left, cutOff);
  pieces.forEach((_, i) => setCookie(`piece${i}`, "", `/api/${parcelOf(port)}`));
}

// On opening, the page takes over from every port. Later it leaves those alone that still have a server.
export async function takeOverPorts({ all }) {
  for (const other of otherPorts()) if (all || other.cutOff) await takeOver(other);
}

let packing = false;

// Once the present step has made all its changes.
export function repack() {
  if (packing) return;
  packing = true;
  queueMicrotask(() => {
    try {
      pack();
    } finally {
      packing = false;
    }
  });
}

browserStore.onWrite = repack;
letGoOfTaken();
