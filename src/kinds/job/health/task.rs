//! What a task's events say of its runs. Nomad keeps the last ten.

use std::time::Duration;

use super::cause;
use crate::nomad::runtime::{TaskEvent, TaskState};

/// A crash after a run this long is no part of a loop. Kubernetes draws the same line.
const STEADY: Duration = Duration::from_secs(600);

/// Events after which the task's end is the client's doing.
const ENDS_IT: [&str; 5] =
    ["Restart Signaled", "Killing", "Sibling Task Failed", "Leader Task Dead", "Main Tasks Dead"];

#[derive(Default)]
pub struct History<'a> {
    /// The last failure, unless the task has since stayed up and then been restarted on request.
    pub failure: Option<&'a TaskEvent>,
    /// The longest of the runs that have ended in a crash of late.
    pub crashed_after: Duration,
}

/// How long a task must stay up before a crash after a run of `crashed_after` is taken to be over.
pub fn probation(crashed_after: Duration) -> Duration {
    (crashed_after * 2).min(STEADY)
}

pub fn history(task: &TaskState) -> History<'_> {
    let mut history = History::default();
    let (mut started, mut is_being_ended) = (None, false);
    for (position, event) in task.events.iter().enumerate() {
        let next = task.events.get(position + 1);
        let run = started
            .map(|started: i64| Duration::from_nanos(event.time.saturating_sub(started).try_into().unwrap_or(0)));
        let is_failure = match event.kind.as_str() {
            // The request may have dropped out of the ten, but a restart on request gives no reason.
            "Terminated"
                if is_being_ended || next.is_some_and(|it| it.kind == "Restarting" && it.restart_reason.is_empty()) =>
            {
                false
            }
            // A task that is meant to end may end well.
            "Terminated" => {
                event.exit_code != 0 || event.signal != 0 || next.is_some_and(|it| it.kind.ends_with("Restarting"))
            }
            _ => cause::of(event, &|_| false).is_some(),
        };
        if is_failure {
            history.failure = Some(event);
            history.crashed_after = match run {
                Some(run) if run >= STEADY => Duration::ZERO,
                run => history.crashed_after.max(run.unwrap_or_default()),
            };
        } else if event.kind == "Restart Signaled" && run.is_none_or(|run| run >= probation(history.crashed_after)) {
            history = History::default();
        }
        match event.kind.as_str() {
            "Started" => (started, is_being_ended) = (Some(event.time), false),
            "Terminated" => started = None,
            kind => is_being_ended |= ENDS_IT.contains(&kind),
        }
    }
    history
}

/// Whether the task has crashed and is still called running, as it is until its driver has cleaned up after it.
pub fn has_just_crashed(task: &TaskState) -> bool {
    let end = task.events.iter().rev().take_while(|it| it.kind != "Started").find(|it| it.kind == "Terminated");
    task.state == "running" && end.is_some_and(|end| history(task).failure.is_some_and(|it| std::ptr::eq(it, end)))
}

/// The event that says what the task's templates lack, if it has not started since.
pub fn awaited(task: &TaskState) -> Option<&TaskEvent> {
    task.events.iter().rev().take_while(|event| event.kind != "Started").find(|event| event.kind == "Template")
}

/// Whether the task ended by itself, with code 0.
pub fn ran_through(task: &TaskState) -> bool {
    let mut last_run =
        task.events.iter().rev().take_while(|event| event.kind != "Started").skip_while(|it| it.kind != "Terminated");
    let ended_well = last_run.next().is_some_and(|end| end.exit_code == 0 && end.signal == 0);
    !task.failed && ended_well && last_run.all(|event| event.kind != "Killing")
}

/// Whether the task was killed because the allocation's work was done.
pub fn was_dismissed(task: &TaskState) -> bool {
    !task.failed
        && task.events.iter().any(|event| matches!(event.kind.as_str(), "Leader Task Dead" | "Main Tasks Dead"))
}
