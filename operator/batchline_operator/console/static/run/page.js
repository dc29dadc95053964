// The page of one job or chain.

import { logLink, runLink, runPath } from "../shell/addresses.js";
import { Loaded, useData } from "../shell/data.js";
import { html } from "../shell/html.js";
import { Crumbs } from "../shell/parts.js";
import { isActive } from "../shell/phases.js";
import { Approvals } from "./approvals.js";
import { CauseCard } from "./cause.js";
import { ExecutionsCard, ParametersCard, RecordCard } from "./executions.js";
import { FlowCard } from "./flow.js";
import { Heading } from "./heading.js";
import { workItems } from "./items.js";
import { PartitionsCard } from "./partitions.js";
import { PastRunsCard } from "./past_runs.js";
import { PrintFilesCard, usePrintFiles } from "./print_files.js";
import { Timeline } from "./timeline.js";

/** @param {{run: RunRef}} props */
export function RunPage({ run }) {
  const fetched = useData(runPath(run), { instance: run.instance }, { every: 1000 });
  if (fetched.error?.status === 404) return html`<${Deleted} run=${run} message=${fetched.error.message} />`;
  return html`
    ${!fetched.data && html`<${Crumbs} namespace=${run.namespace}>${run.kind}<//>`}
    <${Loaded} from=${fetched}>${(/** @type {Run} */ shown) => html`<${Cards} run=${shown} />`}<//>`;
}

/** @param {{run: Run}} props */
function Cards({ run }) {
  const [path, query] = [runPath(run), { instance: run.instance }];
  // Until the cluster has said otherwise, a request is offered, and the cluster refuses it if it must.
  const mayChange = useData(`${path}/rights`, query, { every: 30_000 }).data?.mayChange !== false;
  // The last execution's record can reach the volume after the next one has begun.
  const every = isActive(run) && (run.execution ?? 1) > 1 ? 30_000 : undefined;
  const history = useData(`${path}/history`, query, { every, refreshOn: run.lastRecord });
  const files = usePrintFiles(run);
  const partitioned = workItems(run).filter((step) => step.partitions?.count);
  return html`
    <${Heading} run=${run} mayChange=${mayChange} />
    <${Approvals} run=${run} mayChange=${mayChange} />
    <${CauseCard} run=${run} />
    <${FlowCard} run=${run} />
    <${Timeline} run=${run} />
    ${partitioned.map((step) => html`<${PartitionsCard} key=${step.name} run=${run} step=${step} />`)}
    <${ExecutionsCard} run=${run} history=${history} withJoblogs=${files.fetched.data?.executions ?? []} />
    <div class="pair">
      <div><${PrintFilesCard} run=${run} files=${files} /><${RecordCard} run=${run} history=${history} /></div>
      <div><${ParametersCard} run=${run} /><${PastRunsCard} run=${run} /></div>
    </div>`;
}

/** @param {{run: RunRef, message: string}} props */
function Deleted({ run, message }) {
  const successor = useData(`${runPath(run)}/instance`, {}, { every: 1000 }).data;
  return html`
    <${Crumbs} namespace=${run.namespace}>${run.kind}<//>
    <h1>${run.name}</h1>
    <section class="card cause" aria-label="Deleted">
      <p>${message}</p>
      <p><a href=${logLink(run)} aria-keyshortcuts="l">Look for its joblogs</a></p>
      ${successor && html`<p><a href=${runLink({ ...run, ...successor })}>Open the run that has this name now</a></p>`}
    </section>`;
}
