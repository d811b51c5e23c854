//! The rules for a job that keeps running: service, system, periodic and parameterized.

use super::{Cause, Facts, Need, Remark, Step};
use crate::api::AdoptionPolicy;
use crate::kinds::job::api::{Ending, OutsideStopPolicy};
use crate::kinds::job::record::Record;
use crate::nomad::jobs::Job;

pub fn plan(facts: &Facts, current: Option<Record>) -> Result<Step, Need> {
    if is_held_stopped(facts) {
        return Ok(Step::StoppedOutside);
    }
    // If our create was never confirmed, this job may be somebody else's.
    if facts.history().is_some_and(|record| record.live.is_none())
        && facts.live.is_some_and(|live| !live.is_stopped())
        && facts.spec.adoption_policy != AdoptionPolicy::Always
        && facts.differs()?
    {
        return Ok(Step::NotOwned);
    }
    let stopped = facts.spec.stopped;
    let Some(mut record) = current else {
        return Ok(match facts.live {
            Some(live) if !facts.differs()? && live.is_stopped() == stopped => {
                keep(Record { stopped, ..facts.adopted(live)? })
            }
            _ => Step::Submit { intent: facts.intent(facts.new_record()?), cause: Cause::NewRevision },
        });
    };

    let unsent = facts.is_unchanged_since_intent(&record);
    if facts.retry || record.stopped != stopped {
        record.at = facts.next_time();
    }
    // Before any comparison, which cannot see a revision that differs only in a random value.
    if let Some(live) = facts.live.filter(|live| !unsent && may_be_reverted(facts, &record, live))
        && record.ending() != Some(Ending::RolledBack)
        && let Some(version) = facts.learned.rollback.ok_or(Need::Rollback)?
    {
        let cause = record.conclusion.as_ref().map_or(String::new(), |failure| format!(". {}", failure.message));
        let message =
            format!("Revision {} failed, and Nomad rolled back to job version {version}{cause}", record.revision);
        record.end(Some(live), Ending::RolledBack.because(message));
        if !facts.retry {
            return Ok(hold_rolled_back(facts, record));
        }
    }
    let lacks_edit = !stopped && facts.live.is_some_and(|live| !live.is_stopped()) && facts.is_unsent(&mut record)?;
    if lacks_edit && !facts.retry {
        return Ok(Step::Keep { record, uses_retry: false, remark: Some(Remark::Unsent) });
    }
    let matches = match facts.live {
        Some(live) => !lacks_edit && live.is_stopped() == stopped && facts.matches(&record, live)?,
        None => false,
    };
    if record.ending() == Some(Ending::RolledBack) && !matches && !facts.retry {
        return Ok(hold_rolled_back(facts, record));
    }
    match facts.live {
        Some(live) if matches => {
            let has_failed = record.ending() == Some(Ending::DeploymentFailed) && !stopped;
            if has_failed && (facts.retry || unsent) {
                // The outcome stays in the intent, so that a crash cannot lose the retry.
                return Ok(Step::Redeploy(Record { conclusion: record.conclusion.clone(), ..facts.intent(record) }));
            }
            let conclusion = record.conclusion.take().filter(|_| has_failed && record.pending.is_none());
            record.confirm(live, facts.spec.count_policy);
            return Ok(keep(Record { stopped, conclusion, ..record }));
        }
        // Nomad collects stopped jobs, and there is no point in registering one again.
        None if stopped && !unsent => return Ok(keep(Record { stopped, pending: None, conclusion: None, ..record })),
        _ => {}
    }

    let cause = if record.stopped != stopped {
        if stopped { Cause::Stop } else { Cause::Start }
    } else if facts.retry {
        Cause::Retry
    } else if unsent {
        Cause::Resume
    } else if record.conclusion.is_some() {
        return Ok(Step::Hold(record));
    } else if !facts.may_repair {
        return Ok(Step::TolerateDrift);
    } else {
        Cause::Repair
    };
    Ok(Step::Submit { intent: facts.intent(record), cause })
}

/// A stopped version counts as stable, so a start that fails is reverted to it.
fn may_be_reverted(facts: &Facts, record: &Record, live: &Job) -> bool {
    !record.vouches_for(live, facts.spec.count_policy) || live.is_stopped() && !record.stopped
}

fn keep(record: Record) -> Step {
    Step::Keep { record, uses_retry: true, remark: None }
}

/// A job that is gone counts as stopped, since Nomad collects stopped jobs.
fn is_held_stopped(facts: &Facts) -> bool {
    let was_running =
        |record: &Record| !record.stopped && record.live.is_some() && !facts.is_unchanged_since_intent(record);
    facts.spec.on_outside_stop == OutsideStopPolicy::Hold
        && !facts.spec.stopped
        && !facts.retry
        && facts.history().is_some_and(was_running)
        && facts.live.is_none_or(|live| live.is_stopped())
}

/// `spec.stopped` applies to the version that runs, and must not bring back the one that failed.
fn hold_rolled_back(facts: &Facts, record: Record) -> Step {
    let stopped = facts.spec.stopped;
    let is_switched = (stopped || record.stopped) && facts.live.is_some_and(|live| live.is_stopped() != stopped);
    match (Record { stopped, ..record }) {
        record if is_switched => Step::Switch(record),
        record if stopped => Step::Keep { record, uses_retry: false, remark: None },
        record => Step::Hold(record),
    }
}
