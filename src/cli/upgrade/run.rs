//! The loop: look, take one move for each member under way, and begin the next.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use indicatif::ProgressBar;
use tokio::process::Child;

use super::fleet::{Fleet, Member, Observed, own_client};
use super::lock::{Lapse, Lock};
use super::outline::{is_outdated, outdated};
use super::progress::{Begun, Progress};
use super::{Args, command, say};
use crate::api::duration;
use crate::cli::output::progress as spinner;
use crate::nomad::nodes::NodeStub;
use crate::nomad::{self, Client};
use crate::roll::plan::{self, MAX_HANDOVERS, Move};
use crate::roll::verify::{self, Check, Expected, Unmet};
use crate::roll::{Host, Role, Step, room, workloads};
use crate::text::printable;

const POLL: Duration = Duration::from_millis(500);
/// How often the same wait is told again.
const REMINDER: Duration = Duration::from_secs(30);
/// How long a client must keep passing its checks. A task that it has lost is reported well within this.
const PROBATION: Duration = Duration::from_secs(5);
/// How long a member that a killed run has left unwell may take to start, before its command is run again.
const GRACE: Duration = Duration::from_secs(60);

pub struct Run<'a> {
    args: &'a Args,
    fleet: &'a mut Fleet,
    lock: &'a Lock,
    progress: Progress,
    /// What this process knows of each step, by the member's ID.
    turns: HashMap<String, Turn>,
    /// The members at which an earlier run stopped. Until they have passed, the cause could spread.
    mending: Vec<String>,
    /// Since when no step has been under way.
    idle_since: Instant,
    last_said: (String, Instant),
    spinner: Option<ProgressBar>,
}

struct Turn {
    since: Instant,
    child: Option<Child>,
    has_run: bool,
    handovers: u8,
    passes_since: Option<Instant>,
    /// Since when its drain has had nothing left to wait for.
    idle_since: Option<Instant>,
}

impl Turn {
    fn new() -> Self {
        Self { since: Instant::now(), child: None, has_run: false, handovers: 0, passes_since: None, idle_since: None }
    }
}

/// Why a step does not move.
enum Halt {
    /// It fails once it has lasted for the time-out.
    Wait(Check, String),
    Fail(Check, String),
    Fatal(anyhow::Error),
}

/// The checks that compare with the time before. What they have reported once is accepted by the next run.
const OF_WORKLOADS: [Check; 3] = [Check::Clients, Check::Metadata, Check::Allocations];

fn name_of(check: Check) -> &'static str {
    match check {
        Check::Drain => "drain",
        Check::Command => "command",
        Check::Health => "health",
        Check::Version => "version",
        Check::RaftLog => "Raft log",
        Check::Clients => "clients",
        Check::Metadata => "metadata",
        Check::Allocations => "allocations",
    }
}

impl From<nomad::Error> for Halt {
    fn from(error: nomad::Error) -> Self {
        if error.is_outage() {
            Self::Wait(Check::Health, error.to_string())
        } else {
            Self::Fail(Check::Health, error.to_string())
        }
    }
}

impl From<Unmet> for Halt {
    fn from(unmet: Unmet) -> Self {
        match unmet {
            Unmet::Pending(check, what) => Self::Wait(check, what),
            Unmet::Failed(check, what) => Self::Fail(check, what),
            Unmet::Unread(error) => error.into(),
        }
    }
}

fn leader(observed: &Observed) -> Result<&Client, Halt> {
    let why = || observed.trouble(Role::Server, None).unwrap_or_else(|| "there is no leader".to_owned());
    observed.leader_client().ok_or_else(|| Halt::Wait(Check::Health, why()))
}

impl<'a> Run<'a> {
    pub fn new(args: &'a Args, fleet: &'a mut Fleet, lock: &'a Lock, progress: Progress) -> Self {
        let (now, turns) = (Instant::now(), HashMap::new());
        let mending = progress.steps.iter().filter(|begun| begun.has_failed).map(|begun| begun.id.clone()).collect();
        Self {
            args,
            fleet,
            lock,
            progress,
            mending,
            turns,
            idle_since: now,
            last_said: (String::new(), now),
            spinner: None,
        }
    }

    /// Returns the last look, in which every member is healthy and has the version.
    pub async fn go(mut self) -> anyhow::Result<Observed> {
        loop {
            let observed = self.fleet.observe().await;
            let mut waits = Vec::new();
            match self.begin_or_end(&observed).await {
                Ok(true) => return Ok(observed),
                Ok(false) => {}
                Err(Halt::Wait(..)) if !self.progress.steps.is_empty() => {}
                Err(Halt::Wait(_, what)) if self.idle_since.elapsed() < self.args.timeout => waits.push(what),
                Err(halt) => return Err(self.stop(None, halt).await),
            }
            for id in self.progress.steps.iter().map(|begun| begun.id.clone()).collect::<Vec<_>>() {
                match self.advance(&observed, &id).await {
                    Ok(()) => self.idle_since = Instant::now(),
                    Err(Halt::Wait(_, what)) if self.turn(&id).since.elapsed() < self.args.timeout => waits.push(what),
                    Err(halt) => return Err(self.stop(Some(&id), halt).await),
                }
            }
            self.show(waits.first());
            tokio::time::sleep(POLL).await;
        }
    }

    fn turn(&mut self, id: &str) -> &mut Turn {
        self.turns.entry(id.to_owned()).or_insert_with(Turn::new)
    }

    fn begun(&mut self, id: &str) -> Option<&mut Begun> {
        self.progress.steps.iter_mut().find(|begun| begun.id == id)
    }

    fn say(&mut self, line: &str) {
        self.spinner = None;
        self.last_said = (line.to_owned(), Instant::now());
        say(line);
    }

    /// A terminal shows every wait. A log gets those that last, and a command's output is not drawn over.
    fn show(&mut self, wait: Option<&String>) {
        let Some(line) = wait.map(|what| format!("Waiting: {what}")) else { return self.spinner = None };
        let is_new = self.last_said.0 != line && self.last_said.1.elapsed() > REMINDER / 6;
        if is_new || self.last_said.1.elapsed() > REMINDER {
            self.say(&line);
        } else if self.turns.values().all(|turn| turn.child.is_none()) {
            self.spinner.get_or_insert_with(|| spinner("{wide_msg}")).set_message(printable(&line));
        }
    }

    /// It also proves that the lock is still held, so it comes before each act.
    async fn save(&mut self) -> Result<(), Halt> {
        let unsaved = |outcome| Halt::Wait(Check::Health, format!("the progress cannot be stored: {outcome}"));
        self.lock.renew().await.map_err(|lapse| match lapse {
            Lapse::Lost(error) => Halt::Fatal(error),
            Lapse::Unwritten(outcome) => unsaved(outcome),
        })?;
        self.progress.write(&self.fleet.clients()).await.map_err(unsaved)
    }

    /// Returns whether all is done.
    async fn begin_or_end(&mut self, observed: &Observed) -> Result<bool, Halt> {
        let (version, client) = (self.args.version, leader(observed)?);
        if self.progress.steps.is_empty() && outdated(observed, version).next().is_none() {
            let trouble = observed.trouble(Role::Server, None).or_else(|| observed.trouble(Role::Client, None));
            trouble.map_or(Ok(()), |trouble| Err(Halt::Wait(Check::Health, trouble)))?;
            let mut all = observed.members.servers.iter().chain(&observed.members.clients);
            if let Some(other) = all.find(|member| member.version != Some(version)) {
                return Err(Halt::Fail(Check::Version, format!("{} does not run {version}", other.name)));
            }
            self.progress = Progress::default();
            return self.save().await.map(|()| true);
        }
        let are_servers_done = observed.members.servers.iter().all(|server| server.version == Some(version))
            && self.progress.steps.iter().all(|begun| begun.step.role == Role::Client);
        let (role, at_once) =
            if are_servers_done { (Role::Client, self.args.parallel.into()) } else { (Role::Server, 1) };
        while self.progress.steps.len() < at_once && self.mending.is_empty() {
            let is_due = |member: &Member| is_outdated(member, version) && !self.progress.has_begun(&member.host.id);
            let due =
                observed.members[role].iter().enumerate().filter(|(_, it)| is_due(it)).map(|(ordinal, _)| ordinal);
            let ordinal = match plan::begin(observed, role, due) {
                Some(Move::Begin(_, ordinal)) => ordinal,
                Some(Move::Wait(what)) => return Err(Halt::Wait(Check::Health, what)),
                _ => {
                    return observed
                        .trouble(Role::Server, None)
                        .map_or(Ok(false), |it| Err(Halt::Wait(Check::Health, it)));
                }
            };
            let begun = record(client, observed, role, ordinal).await?;
            self.progress.steps.push(begun);
        }
        Ok(false)
    }

    async fn advance(&mut self, observed: &Observed, id: &str) -> Result<(), Halt> {
        let Some(Begun { name, mut step, has_failed, own_client, .. }) = self.begun(id).cloned() else {
            return Ok(());
        };
        self.await_command(id, &name)?;
        let client = leader(observed)?;
        let Some(ordinal) = observed.members[step.role].iter().position(|member| member.host.id == id) else {
            if observed.nodes.iter().any(|node| node.id == id && step.must_undrain(node)) {
                client.undrain_node(id).await?;
            }
            self.say(&format!("{name} is gone or down, and is left out"));
            return self.end(id).await;
        };
        step.ordinal = ordinal;
        let (member, version) = (&observed.members[step.role][ordinal], self.args.version);
        // After a kill the command may have done its work, and the member may just be starting.
        let is_stuck = has_failed || member.version.is_none() && self.turn(id).since.elapsed() > GRACE;
        let own_client = own_client.and_then(|(id, step)| {
            Some(Step { ordinal: observed.members.clients.iter().position(|client| client.host.id == id)?, ..step })
        });
        let steps: Vec<&Step> = own_client.iter().chain([&step]).collect();
        let is_unwell = steps.iter().any(|step| observed.members[step.role][step.ordinal].trouble.is_some());
        if self.turn(id).has_run || !(is_outdated(member, version) || is_stuck && is_unwell) {
            let expected = Expected { version: Some(version), from: None, keeps_tasks: true };
            let passes_since = self.turn(id).passes_since.take().unwrap_or_else(Instant::now);
            for step in &steps {
                verify::verify(observed, step, expected).await?;
            }
            if steps[0].role == Role::Client && passes_since.elapsed() < PROBATION {
                self.turn(id).passes_since = Some(passes_since);
                return Ok(());
            }
            self.end(id).await?;
            self.say(&format!("{name} runs {version}, and has passed its checks"));
            return Ok(());
        }
        if !step.drains && !self.mending.is_empty() && !self.mending.iter().any(|mending| mending == id) {
            self.turn(id).since = Instant::now();
            return Ok(());
        }
        match plan::advance(observed, &step, self.args.drain, |server| server.version == Some(version)) {
            Move::Wait(_) if member.node.as_ref().is_some_and(|node| node.drain) => {
                self.await_drain(client, member).await
            }
            Move::Wait(what) => Err(Halt::Wait(Check::Health, what)),
            Move::HandOver { to } => self.hand_over(observed, id, to).await,
            Move::Drain(_) => self.drain(observed, id, ordinal).await,
            Move::Replace(..) | Move::Begin(..) => self.run_command(observed, id, step).await,
        }
    }

    /// Passes once no command runs for the member.
    fn await_command(&mut self, id: &str, name: &str) -> Result<(), Halt> {
        let turn = self.turn(id);
        let Some(child) = &mut turn.child else { return Ok(()) };
        let status = child.try_wait().map_err(|error| Halt::Fail(Check::Command, error.to_string()))?;
        let status =
            status.ok_or_else(|| Halt::Wait(Check::Command, format!("the command for {name} is still running")))?;
        (turn.child, turn.since) = (None, Instant::now());
        match status.success() {
            // The last look may be from before its end.
            true => Err(Halt::Wait(Check::Health, format!("{name} is being checked"))),
            false => Err(Halt::Fail(Check::Command, format!("the command for {name} ended with {status}"))),
        }
    }

    async fn end(&mut self, id: &str) -> Result<(), Halt> {
        let steps = self.progress.steps.clone();
        self.progress.steps.retain(|begun| begun.id != id);
        self.save().await.inspect_err(|_| self.progress.steps = steps)?;
        self.mending.retain(|mending| mending != id);
        Ok(())
    }

    async fn hand_over(&mut self, observed: &Observed, id: &str, to: usize) -> Result<(), Halt> {
        let heir = &observed.members.servers[to];
        let peer =
            heir.peer.as_ref().ok_or_else(|| Halt::Wait(Check::Health, format!("{} is not in Raft", heir.name)))?;
        if self.turn(id).handovers >= MAX_HANDOVERS {
            return Err(Halt::Fail(Check::Health, format!("leadership does not stay with {}; see its log", heir.name)));
        }
        self.save().await?;
        leader(observed)?.transfer_leadership(peer).await?;
        self.turn(id).handovers += 1;
        self.say(&format!("Handed leadership to {}", heir.name));
        Ok(())
    }

    async fn drain(&mut self, observed: &Observed, id: &str, ordinal: usize) -> Result<(), Halt> {
        let (client, name) = (leader(observed)?, &observed.members.clients[ordinal].name);
        let is_staying = |node: &&NodeStub| {
            node.id != id && self.progress.steps.iter().all(|it| it.id != node.id || !it.step.drains)
        };
        let staying: Vec<&NodeStub> = observed.nodes.iter().filter(is_staying).collect();
        if let Some(why) =
            room::shortage(client, &staying, room::services(&client.allocations(Some(id)).await?)).await?
        {
            // The end of another client's step may make the room.
            let is_alone = self.progress.steps.iter().all(|it| it.id == id || !it.step.drains);
            return Err(if is_alone { Halt::Fail } else { Halt::Wait }(
                Check::Drain,
                format!("if {name} were drained, {why}"),
            ));
        }
        if self.begun(id).is_some_and(|begun| !begun.step.drains) {
            let fresh = record(client, observed, Role::Client, ordinal).await?.step;
            self.begun(id).into_iter().for_each(|begun| begun.step = fresh.clone());
        }
        // Stored first, so that the drain is undone whatever happens next.
        self.begun(id).into_iter().for_each(|begun| begun.step.drains = true);
        self.save().await?;
        client.drain_node(id, None).await?;
        self.begun(id).into_iter().for_each(|begun| begun.step.has_drained = true);
        self.turn(id).since = Instant::now();
        self.say(&format!("Draining {name}"));
        self.save().await
    }

    async fn await_drain(&mut self, client: &Client, member: &Member) -> Result<(), Halt> {
        let (id, name) = (&member.host.id, &member.name);
        let (allocations, is_ours) =
            (client.allocations(Some(id)).await?, member.node.as_ref().is_some_and(NodeStub::was_drained_for_roll));
        let idle_since = self.turn(id).idle_since.take().unwrap_or_else(Instant::now);
        if is_ours && room::is_drain_over(&allocations) {
            if idle_since.elapsed() > room::DRAIN_END {
                self.begun(id).into_iter().for_each(|begun| begun.step.has_drained = false);
                self.save().await?;
                return Ok(client.cancel_drain(id, false).await?);
            }
            self.turn(id).idle_since = Some(idle_since);
        }
        let left = allocations.iter().filter(|it| it.is_active()).min_by_key(|it| it.job_type == "system");
        let left = left.map_or(String::new(), |it| format!(", and still has {}", workloads::describe(it)));
        Err(Halt::Wait(
            Check::Drain,
            format!("{name} is {}{left}", if is_ours { "draining" } else { "being drained by somebody else" }),
        ))
    }

    async fn run_command(&mut self, observed: &Observed, id: &str, step: Step) -> Result<(), Halt> {
        let (client, member) = (leader(observed)?, &observed.members[step.role][step.ordinal]);
        if self.args.drain && step.has_drained && member.working_node().is_some() {
            // Nomad calls a drain complete while system jobs are still stopping.
            if let Some(left) = client.allocations(Some(id)).await?.iter().find(|allocation| allocation.is_active()) {
                return Err(Halt::Wait(
                    Check::Drain,
                    format!("{} on {} has yet to end", workloads::describe(left), member.name),
                ));
            }
        } else if member.trouble.is_none() {
            // What has happened since the step began, perhaps in an earlier run, is not the command's doing.
            let Step { before, instance, .. } = record(client, observed, step.role, step.ordinal).await?.step;
            self.begun(id)
                .into_iter()
                .for_each(|it| (it.step.before, it.step.instance) = (before.clone(), instance.clone()));
        }
        let own = own_client(observed, member).filter(|_| step.role == Role::Server);
        if let Some(ordinal) = own.filter(|ordinal| observed.members.clients[*ordinal].trouble.is_none()) {
            let Begun { id: node, step, .. } = record(client, observed, Role::Client, ordinal).await?;
            self.begun(id).into_iter().for_each(|begun| begun.own_client = Some((node.clone(), step.clone())));
        }
        self.begun(id).into_iter().for_each(|begun| begun.has_failed = false);
        self.save().await?;
        self.say(&format!("Upgrading {} {} at {}", step.role.name(), member.name, member.host.address));
        let text = self.args.exec.as_deref().unwrap_or_default();
        let child = command::spawn(text, step.role, member, self.args.version, self.lock);
        let child = child.map_err(|error| Halt::Fail(Check::Command, format!("sh cannot be started: {error}")))?;
        *self.turn(id) = Turn { child: Some(child), has_run: true, ..Turn::new() };
        Ok(())
    }

    /// Notes the failure for the next run, lets the other commands end, and returns the error.
    async fn stop(&mut self, id: Option<&str>, halt: Halt) -> anyhow::Error {
        self.spinner = None;
        let (check, what) = match halt {
            Halt::Fatal(error) => return error,
            Halt::Fail(check, what) => (check, what),
            Halt::Wait(check, what) => {
                (check, format!("{what}, after --timeout ({})", duration::show(self.args.timeout)))
            }
        };
        let place = id.and_then(|id| self.begun(id)).map_or(String::new(), |begun| {
            begun.has_failed = true;
            for Step { before, .. } in begun.own_client.iter_mut().map(|(_, step)| step).chain([&mut begun.step]) {
                match check {
                    Check::Clients => before.clients.clear(),
                    Check::Metadata => before.meta.clear(),
                    Check::Allocations => before.allocations.clear(),
                    _ => {}
                }
            }
            format!(" at {} {}", begun.step.role.name(), begun.name)
        });
        if self.turns.values().any(|turn| turn.child.is_some()) {
            self.say(&format!("Stopping{place} once the commands have ended: {what}"));
        }
        let _ = self.save().await;
        for Turn { child, since, .. } in self.turns.values_mut() {
            if let Some(child) = child {
                let _ = tokio::time::timeout(self.args.timeout.saturating_sub(since.elapsed()), child.wait()).await;
            }
        }
        let next = if OF_WORKLOADS.contains(&check) {
            "Running it again accepts this, and goes on"
        } else {
            "Mend that, and run it again to go on"
        };
        let snapshot = self
            .progress
            .snapshot
            .as_ref()
            .map_or(String::new(), |(_, it)| format!(". The snapshot from before is {it}"));
        let check = name_of(check);
        anyhow!(
            "stopped{place}, because the {check} check failed: {what}. No other member is touched. {next}{snapshot}"
        )
    }
}

async fn record(client: &Client, observed: &Observed, role: Role, ordinal: usize) -> Result<Begun, Halt> {
    let member = &observed.members[role][ordinal];
    let step = Step {
        before: verify::record(client, observed, role, member).await?,
        was_eligible: member.node.as_ref().is_some_and(NodeStub::is_eligible),
        instance: member.host.instance(),
        ..Step::new(role, ordinal)
    };
    Ok(Begun { id: member.host.id.clone(), name: member.name.clone(), step, has_failed: false, own_client: None })
}
