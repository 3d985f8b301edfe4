// Making corrections, and taking them back.
import { call, get, go, link } from "./api.js";
import { button, dialog, field, h, note, toast } from "./dom.js";
import { personCard, thumbnail } from "./portraits.js";
import { brief, span } from "./time.js";

export async function undo({ name }) {
  await call("DELETE", `corrections/${encodeURIComponent(name)}`);
  toast("Undone.");
  go();
}

async function correct(kind, seen, body, outcome) {
  const correction = await call("POST", `corrections/${kind}`, { seen }, body);
  toast(outcome(correction), button("Undo", () => undo(correction)));
  go();
}

export const tagStaff = ({ identity, seen }) => correct("staff", seen, { identity }, () => `Person ${identity} is left out of the counts.`);

export async function askMerge({ identity, seen }) {
  const other = h("input", { type: "number", min: 1, required: true, oninput: mark });
  const anyway = h("input", { type: "checkbox" });
  const matches = await get("search/person", { identity, limit: 4 }).catch(() => []);
  const cards = matches.map((match) => {
    const onclick = () => {
      other.value = match.identity;
      mark();
    };
    return personCard(match, { type: "button", onclick }, match.similarity.toFixed(2), match.camera, brief(match.start_s));
  });
  function mark() {
    for (const card of cards) card.ariaPressed = card.dataset.identity === other.value;
  }
  const content = [
    note(cards.length ? "These look most alike. The older id survives." : "The older id survives."),
    cards.length > 0 && h("div.people.few", null, cards),
    field("Id", other),
    h("label.field", null, anyway, h("span", null, "Even if one camera shows both at once")),
  ];
  const outcome = (made) => `Person ${made.previous} is now person ${made.identity}.`;
  const merge = () => correct("merge", seen, { identity, other: Number(other.value), anyway: anyway.checked }, outcome);
  dialog(`Who else is person ${identity}?`, content, "Merge", merge);
}

export function askSplit({ identity, seen }, camera, { startup, track, start_s, end_s, clip }) {
  const body = { camera, startup, track, time_s: (start_s + end_s) / 2 };
  const content = h("div.beside", null, thumbnail(clip), note(`The sighting in ${camera}, ${span(start_s, end_s)}, gets an id of its own.`));
  const outcome = (made) => ["That sighting is now ", h("a", { href: link(`people/${made.identity}`) }, `person ${made.identity}`)];
  dialog(`Not person ${identity}?`, content, "Split off", () => correct("split", seen, body, outcome));
}

export function askForget({ identity, seen, clip }) {
  const warning = note("Their embeddings, thumbnails and rows are erased, with any annotated video that shows them. This cannot be undone. Your own recordings stay as they are.");
  const forget = async () => {
    const { deleted_videos } = await call("DELETE", `people/${identity}`, { seen });
    toast(`Person ${identity} is forgotten.`, deleted_videos.length > 0 && ` Deleted: ${deleted_videos.join(", ")}.`);
    go(link("people"));
  };
  dialog(`Forget person ${identity}?`, h("div.beside", null, thumbnail(clip), warning), "Forget for good", forget, "danger");
}
