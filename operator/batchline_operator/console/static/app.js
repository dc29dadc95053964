// Starts the console, and chooses the page for the address.

import { render } from "preact";
import { useEffect } from "preact/hooks";
import { JoblogPage } from "./joblog/page.js";
import { ListPage } from "./list/page.js";
import { RunPage } from "./run/page.js";
import { SchedulePage } from "./schedule/page.js";
import { runPath } from "./shell/addresses.js";
import { launch, stayConnected, trouble } from "./shell/connection.js";
import { Loaded, useData } from "./shell/data.js";
import { html } from "./shell/html.js";
import { onKey } from "./shell/keys.js";
import { keepPlace } from "./shell/place.js";
import { address, changeQuery } from "./shell/router.js";
import { useStore } from "./shell/store.js";
import { Toast } from "./shell/toast.js";
import { TopBar } from "./shell/top_bar.js";

/**
 * One of a run's pages. An address with no instance is first given that of the run which has the name now.
 * @param {{page: Function, named: ObjectRef, query: URLSearchParams}} props
 */
function PageOfInstance({ page, named, query }) {
  const instance = query.get("instance") ?? undefined;
  const found = useData(instance ? null : `${runPath(named)}/instance`);
  useEffect(() => found.data && changeQuery({ instance: found.data.instance }), [found.data]);
  if (!instance && found.error?.status !== 404) return html`<${Loaded} from=${found}>${() => null}<//>`;
  return html`<${page} key=${instance} run=${{ ...named, instance }} query=${query} />`;
}

/** @param {typeof address.value} shown */
function pageAt({ parts: [section, ...rest], query }) {
  if (section === "runs" && rest.length >= 3) {
    const [kind, namespace, name, view] = rest;
    const page = view === "log" ? JoblogPage : RunPage;
    return { name, page: html`<${PageOfInstance} page=${page} named=${{ kind, namespace, name }} query=${query} />` };
  }
  if (section === "schedules" && rest.length === 2) {
    const [namespace, name] = rest;
    return { name, page: html`<${SchedulePage} schedule=${{ namespace, name }} query=${query} />` };
  }
  return { name: "", page: html`<${ListPage} query=${query} />` };
}

function Main() {
  const shown = useStore(address);
  const token = useStore(launch)?.token;
  const isStale = Boolean(useStore(trouble));
  const { name, page } = pageAt(shown);
  useEffect(() => {
    document.title = [isStale && "Not live", name, "Batchline"].filter(Boolean).join(" · ");
  }, [name, isStale]);
  // The key has the token, so that nothing of one launch is left on the page under the name of the next.
  return html`<main key="${token} ${shown.path}" class=${isStale ? "stale" : ""} tabindex="-1">${token && page}</main>`;
}

addEventListener("keydown", onKey);
stayConnected();
keepPlace();
render(html`<${TopBar} /><${Main} /><${Toast} />`, document.body);
