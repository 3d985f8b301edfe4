import { change, go, link } from "../parts/address.js";
import { call, get, useAnswer } from "../parts/api.js";
import { answered, card, empty, h, heading, note, percent } from "../parts/dom.js";
import { filters, periodProblem } from "../parts/filters.js";
import { asFile, dropZone, kept } from "../parts/photos.js";
import { personAt, personCard, personLink, thumbnail } from "../parts/portraits.js";
import { brief, middle, moment } from "../parts/time.js";
import { useMemo, useRef, useState } from "../vendor/hooks.js";

const SMALLEST_BOX_PX = 8;

export function Search({ params }) {
  const { camera, from_s, to_s, like, seen_by, startup, track, time_s, box } = params;
  const only = { camera, from_s, to_s };
  const photo = useMemo(() => kept(params.photo), [params.photo]);
  let [query, find] = [null, null];
  if (like) {
    query = h(Likeness, { identity: like });
    find = () => get("search/person", { ...only, identity: like });
  } else if (seen_by) {
    query = h("div.beside", null, thumbnail(Number(params.clip)), note(`The sighting in ${seen_by} at ${moment(Number(time_s))}`));
    find = () => get("search/sighting", { ...only, seen_by, startup, track, time_s });
  } else if (photo) {
    query = [h(Cropper, { key: params.photo, photo, box: box?.split(",").map(Number) }), note("If it shows more than the person, drag a box around them.")];
    find = () => call("POST", "search/photo", { ...only, box }, asFile(photo));
  }
  const invitation = params.photo
    ? empty("Choose the photo again", "It was kept only in the tab in which it was chosen.")
    : empty("Look for somebody", "Choose a photo, or open one of the ", h("a", { href: link("people") }, "people"), " and search by a sighting. Clothes are compared, not faces.");
  const instead = periodProblem(params) || (!find && invitation);
  const matches = useAnswer(() => (instead ? undefined : find().then((all) => all.map((match) => within(match, only)))), [params]);
  const waiting = matches.isBusy && empty("Searching…", photo && "The first photo takes longer, while the model loads.");
  const chooser = dropZone("Choose a photo", "or drop one here. Only this tab keeps it.", (key) => go(link("search", { ...only, photo: key })));
  return [
    heading("Search", filters(params)),
    h("div.search", null, card("Looking for", null, h("div.stack", null, query, chooser)), instead || waiting || answered(matches, found)),
  ];
}

function Likeness({ identity }) {
  const person = useAnswer(() => get(`people/${encodeURIComponent(identity)}`), [identity]).answer?.person;
  return person && h("div.beside", null, thumbnail(person.clip), note("Others who look like ", personLink(person.identity)));
}

/** A match is shown, and opens, inside the period that was searched. */
const within = (match, { from_s = -Infinity, to_s = Infinity }) => ({ ...match, start_s: Math.max(match.start_s, from_s), end_s: Math.min(match.end_s, to_s) });

function found(matches) {
  if (!matches.length) return empty("Nobody to compare with", "No one was seen there at that time.");
  const cards = matches.map((match) => {
    const href = personAt(match.identity, { camera: match.camera, time_s: middle(match) });
    return personCard(match, { href }, match.similarity.toFixed(2), match.camera, brief(match.start_s));
  });
  return h("div.stack", null, h("div.people", null, cards), note("Most alike first, from 1 down to −1. Somebody is always first, even if the person was never here."));
}

function Cropper({ photo, box }) {
  const [[size, setSize], [drag, setDrag], image] = [useState(null), useState(null), useRef()];

  function pixel({ clientX, clientY }) {
    const { left, top, width, height } = image.current.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share, axis) => Math.round(size[axis] * Math.min(Math.max(share, 0), 1)));
  }

  function between([x1, y1], [x2, y2]) {
    const isBox = Math.min(Math.abs(x2 - x1), Math.abs(y2 - y1)) >= SMALLEST_BOX_PX;
    return isBox ? [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)] : null;
  }

  const events = size && {
    onpointerdown: (event) => setDrag([pixel(event), pixel(event)]),
    onpointermove: (event) => drag && setDrag([drag[0], pixel(event)]),
    onpointerup: (event) => drag && change({ box: between(drag[0], pixel(event))?.join(",") }),
    onlostpointercapture: () => setDrag(null),
  };
  const [left, top, right, bottom] = (size && (drag ? between(...drag) : box)) ?? [];
  const frame = right > 0 && h("div.box", { style: { left: percent(left, size[0]), top: percent(top, size[1]), width: percent(right - left, size[0]), height: percent(bottom - top, size[1]) } });
  const onload = ({ target }) => setSize([target.naturalWidth, target.naturalHeight]);
  return h("div.cropper.holds", events, h("img", { ref: image, src: photo.picture, alt: "The photo", draggable: false, onload }), frame);
}
