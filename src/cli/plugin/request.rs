//! `promote`, `retry`, `restart` and `reconcile`: set an annotation, and follow what the operator makes of it.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::advice::{self, advise};
use super::kube::{Flags, Kube, Name};
use super::resource::{Resource, State};
use super::screen::{DIM, Line, PLAIN, Screen};
use crate::api::{CLUSTER_KIND, KEYRING_KIND, Reason, TOKEN_KIND, annotation, duration};
use crate::k8s;
use crate::kinds::{Restart, RestartPhase};

const POLL: Duration = Duration::from_millis(250);
/// The resource is neither Ready nor Stalled.
const UNDECIDED: u8 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A NomadJob, or KIND/NAME
    name: Name,

    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    kube: Flags,
}

#[derive(clap::Args)]
pub struct Wait {
    /// Return as soon as the request is stored
    #[arg(long)]
    pub no_wait: bool,

    /// How long to wait; the request stands after that. 0s is no limit
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = duration::parse_or_zero)]
    timeout: Duration,
}

impl Wait {
    pub fn is_over(&self, started: Instant) -> bool {
        !self.timeout.is_zero() && started.elapsed() > self.timeout
    }
}

pub fn help(example: &str) -> String {
    format!(
        "Exits 0 when the resource is Ready, 1 when it is Stalled or the request is refused, and {UNDECIDED} when it is\n\
         neither: the time is up, or it waits for a person.\n\nExample:\n  kubectl nomad {example} -n apps"
    )
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Promote,
    Retry,
    Restart,
    Reconcile,
}

/// A request for a reconcile that goes with every other, so that the status can say when it was seen.
pub struct Receipt {
    /// What the status said before.
    handled: Option<String>,
    uid: Box<str>,
}

impl Receipt {
    pub async fn send(kube: &Kube, resource: &Resource, mut annotations: Value) -> anyhow::Result<Self> {
        annotations[annotation::REQUESTED_AT] = json!(Timestamp::now());
        kube.annotate(resource, annotations).await?;
        Ok(Self { handled: resource.status.last_handled_reconcile_at.clone(), uid: resource.object.uid.clone() })
    }

    /// Somebody's later request counts too, since the operator cannot have seen it without ours.
    pub fn is_seen(&self, resource: &Resource) -> anyhow::Result<bool> {
        ensure!(resource.object.uid == self.uid, "{} was deleted and created again meanwhile", resource.key());
        let handled = &resource.status.last_handled_reconcile_at;
        Ok(resource.is_current()
            && *handled != self.handled
            && handled.as_deref() == resource.object.annotation(annotation::REQUESTED_AT))
    }
}

/// Reads the resource again after a moment. `None` if Kubernetes did not answer, which a wait outlasts.
pub async fn poll(kube: &Kube, resource: &Resource) -> anyhow::Result<Option<Resource>> {
    tokio::time::sleep(POLL).await;
    match kube.find(resource.key()).await {
        Err(k8s::Error::Other(_)) => Ok(None),
        found => found?.map(Some).with_context(|| format!("{} has been deleted", resource.key())),
    }
}

/// Why the request would change nothing.
fn futility(verb: Verb, resource: &Resource) -> Option<&'static str> {
    use Reason::*;
    let (job, reason) = (resource.job(), resource.reason());
    let is_batch = job.as_ref().and_then(|job| job.job_type.as_deref()).is_some_and(|it| it.ends_with("batch"));
    let is_rolling = job.as_ref().and_then(|job| job.deployment.as_ref()).is_some_and(|it| it.status == "running");
    let awaits_retry = || resource.object.spec::<Value>().is_ok_and(|spec| spec["rerunPolicy"] == "OnRetry");
    match (verb, reason?) {
        (Verb::Reconcile, _) | (Verb::Promote, AwaitingPromotion) => None,
        (Verb::Promote, Deploying | PlacementBlocked | Timeout) if is_rolling => None,
        (Verb::Promote, _) => Some("no canary awaits promotion"),
        (Verb::Retry, DeploymentFailed | RolledBack | JobFailed | OutcomeUnknown | Completed | StoppedOutside) => None,
        (Verb::Retry, TargetChanged | LastRunFailed | Contested | Drifted | VolumeLost) => None,
        (Verb::Retry, Synced) if [TOKEN_KIND, KEYRING_KIND].contains(&resource.key().kind) => None,
        // The operator itself asks for one. A job's message may also quote its tasks.
        (Verb::Retry, _) if job.is_none() && resource.cause().1.contains(annotation::RETRY) => None,
        (Verb::Retry, Scheduled | SnapshotFailed) => None,
        (Verb::Retry, _) if resource.holds("LastRunFailed") => None,
        (Verb::Retry, Timeout) if resource.key().kind == CLUSTER_KIND => None,
        (Verb::Retry, DependencyNotReady) if awaits_retry() => None,
        (Verb::Retry, Running) if is_batch => Some("its run has not ended"),
        (Verb::Retry, Deploying) if is_rolling => {
            Some("its rollout has not ended. Nomad fails one at its progress deadline, or at `nomad deployment fail`")
        }
        (Verb::Retry, _) if resource.holds("Ready") => Some("nothing has failed"),
        (Verb::Retry, _) => Some("a retry does not change this state, which ends by itself once its cause is gone"),
        (Verb::Restart, _)
            if job.as_ref().is_some_and(|job| {
                job.groups.iter().all(|it| it.desired + it.running == 0) && reason == Some(Healthy)
            }) =>
        {
            Some("no allocation runs")
        }
        (Verb::Restart, Stopped | StoppedOutside) => Some("the job is stopped"),
        (Verb::Restart, DependencyNotReady) => Some("a new revision is waiting, and the restart would wait behind it"),
        (Verb::Restart, DeploymentFailed) => Some("each replacement would run the version that failed"),
        (Verb::Restart, reason) if !lets_restart_go_on(reason) => {
            Some("the operator cannot act on the job in this state")
        }
        (Verb::Restart, _) => None,
    }
}

fn lets_restart_go_on(reason: Reason) -> bool {
    use Reason::*;
    let is_of_job = matches!(
        reason,
        Healthy | Deploying | Degraded | PlacementBlocked | AwaitingPromotion | Restarting | RestartFailed
    );
    is_of_job
        || matches!(
            reason,
            RolledBack | Timeout | Drifted | Contested | DependencyNotReady | NomadUnavailable | Retrying
        )
}

fn require_possible(verb: Verb, kube: &Kube, resource: &Resource) -> anyhow::Result<()> {
    let (key, job) = (resource.key(), resource.job());
    if verb == Verb::Reconcile {
        return Ok(());
    }
    ensure!(job.is_some() || verb == Verb::Retry, "{key} is no NomadJob, so there is nothing to {}", name_of(verb));
    let kind = job.and_then(|job| job.job_type).filter(|kind| !["service", "system"].contains(&kind.as_str()));
    if let Some(kind) = kind.filter(|_| verb == Verb::Restart) {
        let hint = if kind.ends_with("batch") {
            format!(" To run it again: {}", kube.command("retry", key, ""))
        } else {
            String::new()
        };
        bail!("{key} is a {kind} job, and only a service or system job can be restarted.{hint}");
    }
    ensure!(resource.object.deleted_at.is_none(), "{key} is being deleted");
    if let Some(field) = resource.held_by_spec() {
        bail!("{key} has {field} set, so the operator would do nothing. Remove that in Git first");
    }
    let resume = kube.command("resume", key, "");
    ensure!(
        resource.paused_until().is_none(),
        "{key} is paused, so the operator would do nothing. End the pause first: {resume}"
    );
    Ok(())
}

fn name_of(verb: Verb) -> String {
    format!("{verb:?}").to_lowercase()
}

/// The exit code, if the resource has come to rest. `revision` is the one that was asked about.
fn verdict(verb: Verb, resource: &Resource, revision: Option<&String>) -> Option<u8> {
    let phase = resource.job().and_then(|job| job.restart).filter(|_| verb == Verb::Restart).map(|it| it.restart.phase);
    let is_restarting = matches!(phase, Some(RestartPhase::Pending | RestartPhase::Running));
    match resource.reason() {
        _ if !resource.is_current() => None,
        _ if matches!(phase, Some(RestartPhase::Failed | RestartPhase::Ignored)) => Some(1),
        Some(Reason::AwaitingPromotion) if verb == Verb::Promote && resource.status.revision.as_ref() == revision => {
            None
        }
        Some(Reason::AwaitingPromotion) => Some(UNDECIDED),
        Some(reason) if is_restarting && lets_restart_go_on(reason) => None,
        // It was not Ready before either, and a script must be able to tell this from a restart that failed.
        Some(Reason::RolledBack) if phase == Some(RestartPhase::Completed) => Some(UNDECIDED),
        _ if resource.holds("Stalled") => Some(1),
        _ if resource.holds("Reconciling") => None,
        _ => Some(if resource.holds("Ready") { 0 } else { UNDECIDED }),
    }
}

struct Follower<'a> {
    kube: &'a Kube,
    wait: &'a Wait,
    screen: Screen,
    started: Instant,
    /// The reason and message that were last printed.
    said: (String, String),
}

impl Follower<'_> {
    fn say(&self, text: &str) -> anyhow::Result<bool> {
        self.screen.print(&Line::default().wrapped(&Line::default(), PLAIN, text, self.screen.columns()))
    }

    fn report(&mut self, state: State, (reason, message): (&str, &str)) -> anyhow::Result<()> {
        let news = (reason.to_owned(), message.to_owned());
        if std::mem::replace(&mut self.said, news.clone()) != news {
            let start = Line::of(DIM, format!("{:>4}s ", self.started.elapsed().as_secs()));
            let start = start.and(state.style(), format!("{} {reason}  ", state.sign()));
            self.screen.print(&start.wrapped(
                &Line::of(PLAIN, " ".repeat(8)),
                PLAIN,
                message,
                self.screen.columns(),
            ))?;
        }
        Ok(())
    }

    /// Returns `false` if the time is up. Only a status that `is_news` is shown and judged.
    async fn until(
        &mut self,
        resource: &mut Resource,
        is_news: impl Fn(&Resource) -> anyhow::Result<bool>,
        is_over: impl Fn(&Resource) -> bool,
    ) -> anyhow::Result<bool> {
        while !self.wait.is_over(self.started) {
            let Some(now) = poll(self.kube, resource).await? else {
                self.report(State::Unseen, ("Unknown", "Kubernetes does not answer"))?;
                continue;
            };
            *resource = now;
            if is_news(resource)? {
                if is_over(resource) {
                    return Ok(true);
                }
                match resource.cause().1.rsplit_once(Restart::UNDER_WAY) {
                    Some((_, progress)) => self.report(State::Progressing, ("Restarting", progress))?,
                    None => self.report(resource.state(), resource.cause())?,
                }
            } else if self.started.elapsed() > Duration::from_secs(5) {
                self.report(State::Unseen, ("Unseen", "The operator has not answered yet. Is it running?"))?;
            }
        }
        Ok(false)
    }

    fn conclude(&mut self, resource: &Resource, code: u8) -> anyhow::Result<ExitCode> {
        self.report(resource.state(), resource.cause())?;
        self.screen.print(&advice::lines(&advise(self.kube, resource, None)))?;
        Ok(code.into())
    }
}

pub async fn main(verb: Verb, args: Args) -> anyhow::Result<ExitCode> {
    let kube = Kube::connect(&args.kube).await?;
    let (key, name) = (kube.key(&args.name), name_of(verb));
    let mut resource = kube.get(&key).await?;
    let mut follower = Follower {
        kube: &kube,
        wait: &args.wait,
        screen: Screen::new(),
        started: Instant::now(),
        said: Default::default(),
    };
    require_possible(verb, &kube, &resource)?;
    // What to ask for follows from the status, and an old one would have the wrong revision promoted.
    if verb != Verb::Reconcile && !resource.is_current() {
        ensure!(
            !args.wait.no_wait,
            "the operator has not seen the latest spec of {key}; try again, or leave out --no-wait"
        );
        let is_seen = follower.until(&mut resource, |it| Ok(it.is_current()), |_| true).await?;
        ensure!(is_seen, "the operator has not seen the latest spec of {key} in time, so nothing was asked of it");
        require_possible(verb, &kube, &resource)?;
    }
    let is_restarting =
        resource.job().and_then(|job| job.restart).is_some_and(|it| it.restart.phase == RestartPhase::Running);
    let is_joining = verb == Verb::Restart && is_restarting;
    if let Some(why) = futility(verb, &resource).filter(|_| !is_joining) {
        follower.say(&format!("There is nothing to {name} for {key}: {why}."))?;
        return follower.conclude(&resource, u8::from(!resource.holds("Ready")));
    }

    let (revision, token) = (resource.status.revision.clone(), Timestamp::now());
    let annotations = match verb {
        Verb::Promote => json!({annotation::PROMOTE: revision}),
        Verb::Retry => json!({annotation::RETRY: token}),
        Verb::Restart if !is_joining => json!({annotation::RESTART: token}),
        _ => json!({}),
    };
    let receipt = Receipt::send(&kube, &resource, annotations).await?;
    follower.say(&match verb {
        _ if is_joining => format!("A restart of {key} is under way already, so no other is asked for."),
        Verb::Promote => {
            format!("Asked to promote the canaries of revision {} of {key}.", revision.as_deref().unwrap_or_default())
        }
        _ => format!("Asked to {name} {key}."),
    })?;
    if args.wait.no_wait {
        return Ok(ExitCode::SUCCESS);
    }
    // A reconcile that ends early, as while Nomad is down, leaves the last restart in the status.
    let digest = crate::text::digest(token.to_string());
    let is_earlier = |it: &Resource| {
        let is_ours = it.object.annotation(annotation::RESTART) == Some(&token.to_string());
        verb == Verb::Restart
            && is_ours
            && it.job().and_then(|job| job.restart).is_none_or(|noted| noted.token != digest)
    };
    let verdict = |it: &Resource| match is_earlier(it) {
        true => it.holds("Stalled").then_some(1),
        false => verdict(verb, it, revision.as_ref()),
    };
    if !follower.until(&mut resource, |it| receipt.is_seen(it), |it| verdict(it).is_some()).await? {
        follower.say("The time is up. The request stands, and the operator goes on with it.")?;
        return Ok(UNDECIDED.into());
    }
    if let Some(noted) =
        resource.job().and_then(|job| job.restart).filter(|_| verb == Verb::Restart && !is_earlier(&resource))
    {
        let why = noted.restart.message.filter(|_| resource.reason() != Some(Reason::RestartFailed));
        follower.say(&match noted.restart.phase {
            RestartPhase::Completed => format!("The restart is complete. {}", why.unwrap_or_default()),
            RestartPhase::Failed | RestartPhase::Ignored => {
                format!("The restart has stopped{}.", why.map(|why| format!(": {why}")).unwrap_or_default())
            }
            _ => "The restart has not ended, and goes on when it can.".to_owned(),
        })?;
    }
    follower.conclude(&resource, verdict(&resource).unwrap_or(UNDECIDED))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::Object;

    #[test]
    fn a_retry_that_the_operator_would_honour_is_not_refused() {
        let asks = "Set a new nomad-operator.dev/retry";
        for (kind, reason, message, is_sent) in [
            (CLUSTER_KIND, "Degraded", asks, true),
            (CLUSTER_KIND, "Degraded", "A server is down", false),
            ("NomadNodeDrain", "NotOwned", asks, true),
            (KEYRING_KIND, "Synced", "", true),
            ("NomadNamespace", "Synced", "", false),
            ("NomadJob", "Degraded", asks, false),
        ] {
            let ready = json!({
                "type": "Ready", "status": "False", "reason": reason, "message": message, "lastTransitionTime": Timestamp::now(),
            });
            let object =
                json!({"metadata": {"generation": 1}, "status": {"observedGeneration": 1, "conditions": [ready]}});
            let resource = Resource::new(Object::new(kind, serde_json::from_str(&object.to_string()).unwrap()));
            assert_eq!(futility(Verb::Retry, &resource).is_none(), is_sent, "{kind} {reason} {message}");
        }
    }
}
