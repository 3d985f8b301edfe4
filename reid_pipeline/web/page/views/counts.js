import { get, site, withQuery } from "../parts/api.js";
import { h, heading } from "../parts/dom.js";
import { periodFields } from "../parts/filters.js";

const DAY_S = 86400;

export async function counts(params) {
  // Weeks of results take a while to count, so a live site opens on its last day.
  const isLong = site.live && site.end_s - site.start_s > DAY_S && !params.to_s;
  const period = { from_s: params.from_s ?? (isLong ? String(site.end_s - DAY_S) : undefined), to_s: params.to_s };
  // The report's own charts. The server has escaped every name in them.
  const charts = new DOMParser().parseFromString(await get("page/charts.html", period), "text/html").body;
  for (const header of charts.querySelectorAll("[data-table]")) {
    header.append(h("a.button.quiet.last", { href: withQuery(`api/counts/${header.dataset.table}.csv`, period) }, "CSV"));
  }
  const report = h("a.button", { href: withQuery("api/counts/report.html", period) }, "Save report");
  return [heading("Counts", h("div.tools", null, periodFields("counts", period), report)), ...charts.children];
}
