// The user's whole config with the draft in it, and how to make it take effect.
import { useState } from "../vendor/hooks.js";
import { change } from "./address.js";
import { call, useAnswer } from "./api.js";
import { button, card, h, note, problem, toast } from "./dom.js";
import { fitAll } from "./draft.js";

export const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

async function ask(path, draft) {
  const fitted = await fitAll(draft);
  const edits = Object.entries(draft).map(([id, { zones, lines, ignore }]) => [id, { zones, lines, ignore, homography: fitted[id] }]);
  const unfitted = Object.keys(draft).filter((id) => draft[id].points?.length && !fitted[id]);
  const changesIds = edits.some(([, { ignore, homography }]) => ignore || homography);
  return { ...(await call("POST", path, {}, { cameras: Object.fromEntries(edits) })), unfitted, changesIds };
}

export function ChangedConfig({ draft }) {
  const { answer, error, isBusy } = useAnswer(() => ask("config", draft), [draft]);
  const [saved, setSaved] = useState({});
  const file = saved.draft === JSON.stringify(draft) && saved.file;
  const name = `${answer?.file?.match(/([^/\\]+?)(\.\w+)?$/)[1] ?? "cameras"}-new.yaml`;

  // Each asks afresh, since what is shown may be a moment behind the last thing that was typed.
  const save = async () => setSaved({ ...(await ask("config/copies", draft)), draft: JSON.stringify(draft) });
  const download = async () => {
    const href = URL.createObjectURL(new Blob([(await ask("config", draft)).text], { type: "application/yaml" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
  };
  const copy = async () => {
    getSelection().selectAllChildren(document.querySelector("pre.config")); // the clipboard is closed to pages on plain HTTP
    await navigator.clipboard?.writeText((await ask("config", draft)).text);
    toast(navigator.clipboard ? "Copied." : "It is selected. Copy it with your keyboard.");
  };

  const files = answer && [answer.file && button("Save a copy on the server", save, "primary.holds"), button("Download", download, "holds"), button("Copy", copy, "holds")];
  const tools = h("div.tools", null, files, button("Discard changes", () => change({ draft: null, corners: null }), "quiet.last"));
  const content = answer && [
    answer.unfitted.length > 0 && problem(`The points of ${answer.unfitted.join(", ")} give no homography yet, so it is not in here.`),
    !answer.file && h("p.notice", null, `This is made from what the results keep, since ${answer.problem}. It lacks your comments, passwords and weights. To change your own file, serve with --config cameras.yaml.`),
    h("div.halves", null, h("pre.config", { tabIndex: 0 }, answer.text), steps(answer, file, name)),
  ];
  const remark = answer?.file ? `${answer.file} with your changes. That file stays as it is.` : null;
  return h("div.wide", null, card("Your config", remark, h("div.stack", { "aria-busy": isBusy }, tools, error ? problem(error.message) : content)));
}

function steps({ file: original, variables, comments, results, run, changesIds }, saved, name) {
  const [file, folder] = [quoted(saved || (original?.replace(/[^/\\]*$/, name) ?? name)), quoted(results)];
  const exports = Object.entries(variables).map(([variable, line]) => `export ${variable}='…'  # the value of line ${line}`);
  const withheld = !saved && [
    exports.length > 0 && [h("p", null, "Passwords are not sent to this page, so a download needs these. A copy on the server keeps them."), h("pre", null, exports.join("\n"))],
    comments.length > 0 && note(`The comments of these lines may hold one, and are cut: ${comments.join(", ")}.`),
  ];
  const first = saved ? ["Saved as ", h("code", null, saved), "."] : ["Save it", original && " in the folder of the original, from which its paths count", "."];
  const again = run === "live"
    ? [[h("p", null, "Stop the run, and start it again with the new file and your other flags. It carries on."), h("pre", null, `reid-pipeline run ${file} --output ${folder} --serve`)]]
    : [
        [h("p", null, "Serve again. Zones, lines and the floor then apply to all that is stored."), h("pre", null, `reid-pipeline serve ${folder} --config ${file}`)],
        run && changesIds && [h("p", null, "A homography or a mask changes the ids once you run again, with your other flags."), h("pre", null, `reid-pipeline run ${file} --output ${quoted(`${results}-new`)}`)],
      ];
  return h("ol.steps", null, [[h("p", null, first), withheld], ...again].filter(Boolean).map((step) => h("li", null, h("div.stack", null, step))));
}
