//! What the controller would do with a NomadJob, from the same planner and with Nomad's own diff.

use serde_json::{Value, json};

use super::api::{JobSpec, PlanStatus, RemovalPolicy};
use super::compare::{self, Edit};
use super::comparison::JobComparison;
use super::gather::gather;
use super::health::placement;
use super::plan::{Remark, Step};
use super::record::{JobClaim, Record, target};
use super::{content, restart};
use crate::api::{Reason, Result, annotation};
use crate::connection::claim::{Claim, JOB_CLAIMS};
use crate::jobspec::{Screen, render};
use crate::k8s::Resource;
use crate::kinds::namespace::Namespaces;
use crate::kinds::node_pool::NodePools;
use crate::managed::object::Plain;
use crate::managed::{Action, Allocations, Change, Claimed, Operation, Preview, Request, Side, Standing};
use crate::nomad::jobs::{Job, JobKey, JobType, items, named};
use crate::nomad::objects::ObjectKey;
use crate::nomad::plan::{self, Diff};

pub async fn preview(request: &mut Request<'_>) -> Result<Preview> {
    let (spec, access) = (request.spec::<JobSpec>()?, request.access);
    spec.timeout()?;
    spec.check_interval()?;
    let inputs = spec.inputs(&gather(request, &spec).await?)?;
    let rendered = render(&access.connection, &inputs).await?;
    let key = rendered.key.clone();
    access.require_namespace(&key.namespace)?;

    let mut comparison = JobComparison::new(&spec, &inputs, access, key.clone(), Some(rendered));
    let mut claim = Claimed::<JobClaim>::read(access, target(&key)).await?;
    claim.select(&request.holder_among(claim.holders()), None, |_| true)?;
    comparison.is_owned = claim.standing != Standing::Unowned && claim.entry.record.is_some();
    let (takes_over, claim) = (claim.standing != Standing::Unowned, claim.entry);
    comparison.retry = request.retry_token().filter(|token| !claim.retries.contains(token));
    comparison.already_ran = request.annotation(annotation::ALREADY_RAN).map(str::to_owned);
    let is_itself = claim.ownership.holder.as_ref().is_some_and(|it| request.is_itself(&it.owner));
    let is_restarted = is_itself && restart::token(request).is_some_and(|token| !claim.restarts.contains(&token));
    (comparison.record, comparison.counts, comparison.live) =
        (claim.record, claim.counts, comparison.client.job(&key).await?);

    let mut earlier = if comparison.is_owned { Vec::new() } else { earlier_jobs(request).await? };
    earlier.retain(|(other, _)| *other != key);
    comparison.retry.take_if(|token| earlier.iter().any(|(_, claim)| claim.retries.contains(token)));
    let has_run = earlier.iter().any(|(_, claim)| claim.record.as_ref().is_some_and(Record::may_have_run));

    let mut preview = Preview::of(key.to_string());
    preview.notes.extend(inputs.quoting_advice());
    let (mut action, mut note) = (if comparison.live.is_some() { Action::Update } else { Action::Create }, None);
    let mut shows_changes = false;
    let step = match comparison.decide().await {
        Err(outcome) if outcome.reason == Reason::InvalidSpec && awaits_pool(request, &comparison).await? => None,
        step => Some(step?),
    };
    preview.revision = match &step {
        Some(Step::Keep { record, .. } | Step::Hold(record) | Step::Switch(record) | Step::Halt(record)) => {
            Some(record.revision.clone())
        }
        Some(Step::Submit { intent, .. } | Step::Redeploy(intent)) => Some(intent.revision.clone()),
        Some(Step::NotOwned) => None,
        _ => Some(comparison.revision().to_owned()),
    };
    let is_kept = matches!(step, Some(Step::Keep { .. }));
    match step {
        Some(step) if has_run && comparison.needs_retry(&step) => {
            preview
                .notes
                .push("The job's ID or namespace has changed, and rerunPolicy: OnRetry waits for a retry".to_owned());
            return Ok(preview);
        }
        Some(Step::Keep { remark, record, .. }) => {
            (action, preview.adopts) = (Action::None, !comparison.is_owned);
            let is_new = comparison.record.as_ref().is_some_and(|known| known.revision != record.revision);
            if is_new && comparison.already_ran.as_deref().map(str::trim) == Some(&record.revision) {
                preview.notes.push("The batch job does not run, because already-ran names this revision".to_owned());
            }
            note = remark.map(|remark| match remark {
                Remark::Drifted => "It was changed outside Git, and a batch job is not put back",
                Remark::AwaitsRetry => "The inputs have changed, and rerunPolicy: OnRetry waits for a retry",
                Remark::Unsent => "An earlier release of the operator did not send this edit to Nomad. A retry does",
            });
            shows_changes = remark == Some(Remark::Unsent);
        }
        Some(Step::Hold(_)) => {
            (action, note) =
                (Action::None, Some("This revision has failed, and is not submitted again without a retry"))
        }
        Some(Step::StoppedOutside) => {
            (action, note) = (Action::None, Some("It was stopped in Nomad, and onOutsideStop: Hold leaves that"))
        }
        Some(Step::TolerateDrift) => {
            action = Action::None;
            preview.tolerate_drift();
        }
        Some(Step::NotOwned) => {
            action = Action::Refused;
            preview.refuse_adoption();
        }
        Some(Step::Redeploy(_)) => note = Some("A retry deploys it again"),
        Some(Step::Submit { intent, .. }) if intent.runs_once && !spec.stopped => note = Some("The batch job runs"),
        Some(Step::MakeWay(_)) => note = Some("The batch job runs again"),
        Some(Step::Submit { .. } | Step::Switch(_) | Step::Halt(_)) | None => {}
    }
    preview.action = action;
    preview.notes.extend(note.map(str::to_owned));
    if action != Action::None || shows_changes {
        Box::pin(describe(request, &mut comparison, &mut preview)).await?;
    }
    if !spec.stopped && action != Action::Refused {
        describe_promotion(request, &comparison, is_kept, &mut preview).await?;
    }
    if is_restarted && restart::obstacle(comparison.live.as_ref(), spec.stopped).is_none() {
        preview.notes.push("The restart annotation has a new token, so every allocation is replaced".to_owned());
        preview.action = if preview.action == Action::None { Action::Update } else { preview.action };
    }
    let action = preview.action;
    if action != Action::Refused && spec.id_change_policy != RemovalPolicy::Orphan {
        // A predecessor's job stays with it, unless this one takes over the ID that it was changing to.
        let is_own = |claim: &JobClaim| claim.ownership.holder.as_ref().is_some_and(|it| request.is_itself(&it.owner));
        for (earlier, _) in earlier.iter().filter(|(_, it)| it.record.is_some() && (takes_over || is_own(it))) {
            preview.notes.push(format!("Once it is Ready, the earlier {earlier} is stopped (idChangePolicy)"));
            preview.action = if action == Action::None { Action::Update } else { action };
        }
    }
    Ok(preview)
}

/// A promotion changes no field of the job, and replaces its allocations.
async fn describe_promotion(
    request: &Request<'_>,
    comparison: &JobComparison<'_>,
    is_kept: bool,
    preview: &mut Preview,
) -> Result<()> {
    let Some(revision) = &preview.revision else { return Ok(()) };
    let is_named = request.annotation(annotation::PROMOTE).map(str::trim) == Some(revision);
    if is_kept && is_named {
        let deployment = comparison.client.job_deployment(&comparison.key).await?;
        if deployment.is_some_and(|it| it.is_under_way() && it.needs_promotion()) {
            (preview.action, preview.adopts) = (Action::Update, false);
            preview.notes.push("The canaries are promoted once they are healthy, and the rollout goes on".to_owned());
        }
    } else if let Some(job) = comparison.rendered.as_ref().map(|it| &it.job)
        && preview.allocations.as_ref().is_some_and(|it| it.has_canaries)
    {
        let is_automatic = |group: &Value| {
            [group, &job.0].iter().find_map(|it| it["Update"]["AutoPromote"].as_bool()).unwrap_or_default()
        };
        if is_named {
            preview
                .notes
                .push("The promote annotation names this revision, so its canaries wait for nobody".to_owned());
        } else if !job.groups().iter().all(is_automatic) {
            preview.notes.push(format!("Its canaries wait for the annotation {}: {revision:?}", annotation::PROMOTE));
        }
    }
    Ok(())
}

/// Like the deletion itself, it goes by the claims and needs no jobspec.
pub async fn removal(request: &mut Request<'_>) -> Result<Preview> {
    let (client, mut held, mut stop) = (&request.access.connection.client, Vec::new(), 0);
    let purges = request.manifest["spec"]["deletionPolicy"] == "Purge";
    let mut is_affected = false;
    for (key, claim) in earlier_jobs(request).await? {
        let live = client.job(&key).await?.filter(|live| claim.record.as_ref().is_some_and(|record| record.owns(live)));
        if let Some(live) = live {
            stop += client.job_allocations(&key).await?.iter().filter(|it| it.is_active()).count() as u64;
            is_affected |= purges || !live.is_stopped();
        }
        held.push(key.to_string());
    }
    let subject = if held.is_empty() { "no job".to_owned() } else { held.join(", ") };
    let mut preview =
        request.removal(subject, is_affected, if purges { "stops and purges the job" } else { "stops the job" });
    preview.held = held;
    if preview.action == Action::Delete {
        preview.allocations = Some(Allocations { stop, ..Allocations::default() });
    }
    Ok(preview)
}

/// The jobs that this manifest's resource holds now.
async fn earlier_jobs(request: &Request<'_>) -> Result<Vec<(JobKey, JobClaim)>> {
    let read = || Claim::<Value>::read_all(&request.access.connection.client, "*", JOB_CLAIMS);
    let all = request.batch.job_claims.get_or_try_init(read).await?.iter();
    let open = |it: &Claim<Value>| {
        it.content["holder"]["owner"].as_str().filter(|owner| request.is_owner(owner))?;
        let claim: JobClaim = serde_json::from_value(it.content.clone()).ok()?;
        Some((JobKey { namespace: it.key.namespace.clone(), id: claim.job.clone() }, claim))
    };
    Ok(all.filter_map(open).collect())
}

/// Whether the input creates the namespace or pool, which Nomad does not have yet.
async fn is_coming<P: Plain>(request: &Request<'_>, name: &str) -> Result<bool> {
    Ok(request.creates(P::KIND, name)
        && request.access.connection.client.object(P::TYPE, &ObjectKey::cluster_wide(name)).await?.is_none())
}

async fn awaits_pool(request: &Request<'_>, comparison: &JobComparison<'_>) -> Result<bool> {
    let pool = comparison.rendered.as_ref().and_then(|rendered| rendered.job.text("NodePool"));
    is_coming::<NodePools>(request, pool.unwrap_or_default()).await
}

async fn describe(request: &Request<'_>, comparison: &mut JobComparison<'_>, preview: &mut Preview) -> Result<()> {
    let (mut job, key) = (comparison.comparable().await?, comparison.key.clone());
    // Nomad plans only in what exists, so the defaults stand in. The job is still validated.
    let (awaits_namespace, awaits_pool) =
        (is_coming::<Namespaces>(request, &key.namespace).await?, awaits_pool(request, comparison).await?);
    if awaits_namespace {
        comparison.key = JobKey::unused(&comparison.access.connection.default_namespace);
        (job.0["Namespace"], job.0["ID"]) = (json!(comparison.key.namespace), json!(comparison.key.id));
    }
    if awaits_pool {
        let current = comparison.live.as_ref().and_then(|live| live.text("NodePool"));
        let wanted = std::mem::replace(&mut job.0["NodePool"], json!(current.unwrap_or("default")));
        preview.changes.push(Change::field(
            Vec::new(),
            "NodePool".to_owned(),
            current.map_or(Side::Absent, |it| Side::Text(it.into())),
            Side::of(&wanted),
        ));
        preview.notes.push("Its node pool does not exist yet, so where it would run is not known".to_owned());
    }
    let plan = comparison.ask_nomad(&job).await?;
    let PlanStatus { create, destructive, in_place, stop, .. } = comparison.summarise(&plan, Vec::new());
    if !awaits_pool {
        let has_canaries = plan.annotations.groups.values().any(|updates| updates.canary > 0);
        // Nomad counts those of a run, which registering such a job does not start.
        let starts_later = matches!(job.job_type(), JobType::Periodic | JobType::Parameterized);
        preview.allocations =
            (!starts_later).then_some(Allocations { create, destructive, in_place, stop, has_canaries });
        let unplaced =
            plan.failed_groups.iter().map(|(group, failure)| format!("group {group}: {}", placement(failure)));
        preview.unplaced = unplaced.map(|words| comparison.inputs.redact(&words, Some(&job))).collect();
    }
    let source_before = comparison.source_before().await?;
    let screen = Screen::new(comparison.inputs, &job, source_before.as_deref());
    let earlier = comparison.live.as_ref().zip(source_before.as_deref());
    let redact = |name: &str| comparison.inputs.redact_names(&[name.to_owned()], &job, earlier).concat();
    let mut walk = Walk { screen, redact: &redact, job: &job, changes: std::mem::take(&mut preview.changes) };
    if comparison.live.is_none() {
        walk.add_content(&job.0, "Job", &[]);
        // The pool that stands in is not the job's.
        walk.changes.extract_if(usize::from(awaits_pool).., |it| awaits_pool && it.field == "NodePool").for_each(drop);
    }
    walk.block(&plan.diff, &[], comparison.live.is_some());
    comparison.changes(&plan, &job).into_iter().for_each(|change| walk.add_if_unnamed(change));
    preview.changes = walk.changes;
    Ok(())
}

struct Walk<'a> {
    screen: Screen,
    redact: &'a dyn Fn(&str) -> String,
    job: &'a Job,
    changes: Vec<Change>,
}

impl Walk<'_> {
    fn add_content(&mut self, block: &Value, name: &str, place: &[String]) {
        for (place, field, value) in content::fields(block, name, place) {
            let (old, new) = self.screen.sides(None, Some(&value));
            let field = if field.contains('[') { (self.redact)(&field) } else { field };
            self.changes.push(Change::field(place, field, old, new));
        }
    }

    fn block(&mut self, diff: &Diff, place: &[String], shows_fields: bool) {
        let is_changed = |part: &&Diff| part.is_changed();
        let within = |name: String| [place, &[name]].concat();
        for field in diff.fields.iter().filter(is_changed).filter(|_| shows_fields) {
            let old = Some(field.old.expose()).filter(|_| field.change != plan::Change::Added);
            let new = Some(field.new.expose()).filter(|_| field.change != plan::Change::Deleted);
            let (old, new) = self.screen.sides(old, new);
            let name = (self.redact)(&field.name);
            self.changes.push(Change {
                effect: field.annotations.first().cloned(),
                ..Change::field(place.to_vec(), name, old, new)
            });
        }
        for object in diff.objects.iter().filter(is_changed).filter(|_| shows_fields) {
            self.block(object, &within(object.name.clone()), true);
        }
        let groups = diff.task_groups.iter().map(|group| ("group", group));
        for (sort, inner) in groups.chain(diff.tasks.iter().map(|task| ("task", task))).filter(|(_, it)| is_changed(it))
        {
            let name = format!("{sort} {}", inner.name);
            let operation = match inner.change {
                plan::Change::Added => Operation::Add,
                plan::Change::Deleted => Operation::Remove,
                _ => {
                    let first = self.changes.len();
                    self.block(inner, &within(name), true);
                    if let Some(change) = self.changes.get_mut(first).filter(|change| change.effect.is_none()) {
                        change.effect = inner.annotations.first().cloned();
                    }
                    continue;
                }
            };
            let inside = within(name.clone());
            self.changes.push(Change { operation, ..Change::field(place.to_vec(), name, Side::Absent, Side::Absent) });
            let (field, holder) =
                if sort == "group" { ("TaskGroups", Some(&self.job.0)) } else { ("Tasks", self.job.group(&diff.name)) };
            if let Some(block) = holder.and_then(|holder| named(items(&holder[field]), &inner.name)) {
                self.add_content(block, field, &inside);
            }
        }
    }

    /// Nomad's diff has blind spots, which the controller's comparison has not.
    fn add_if_unnamed(&mut self, compare::Change { place, field, .. }: compare::Change) {
        let Some(last) = field.path.last().map_or((field.edit == Edit::Reordered).then_some("Tasks"), |it| Some(it))
        else {
            return;
        };
        // The diff spells some names with spaces, and writes a port's block as `Static Port`.
        let is_it = |name: &String| name.replace("Static", "Reserved").replace(' ', "").contains(last);
        let key = &(self.redact)(field.key.as_deref().unwrap_or_default());
        let is_shown = self.changes.iter().any(|shown| match shown.place.strip_prefix(&place[..]) {
            Some(inner) if !inner.first().is_some_and(|it| it.starts_with("group ") || it.starts_with("task ")) => {
                inner.iter().chain([&shown.field]).any(is_it)
                    && (shown.field.contains(key) || field.edit == Edit::Added)
            }
            _ => false,
        });
        if is_shown {
            return;
        }
        let text = |value: &Option<Value>| value.as_ref().map(crate::text::of_value);
        let (name, (old, new)) = match &field.edit {
            Edit::Value(old, new) => (field.name(), self.screen.sides(text(old).as_deref(), text(new).as_deref())),
            Edit::Reordered => {
                (format!("order of {}", field.path.last().map_or("tasks", |it| it)), (Side::Absent, Side::Absent))
            }
            _ => (field.name(), (Side::Absent, Side::Absent)),
        };
        let name = (self.redact)(&name);
        let after = self.changes.iter().rposition(|change| change.place.starts_with(&place));
        self.changes.insert(after.map_or(self.changes.len(), |last| last + 1), Change::field(place, name, old, new));
    }
}
