//! Something else keeps changing an object back.

use std::time::{Duration, Instant};

use super::{Trial, for_every_kind};
use crate::support::*;

fn fight(trial: &Trial) {
    (trial.subject.disturb)(&trial.nomad);
    trial.reconcile(&trial.resource("main"));
    wait_until("the repair", || trial.has(0));
}

#[test]
fn every_kind_slows_its_repairs_after_ten_and_a_retry_ends_that() {
    for_every_kind(|trial| {
        let main = &trial.resource("main");
        trial.put("main", 0, json!({}));
        trial.wait_owner("main", 0);
        (0..9).for_each(|_| fight(&trial));
        trial.wait(main, trial.subject.ready);
        let before_tenth = Instant::now();
        fight(&trial);
        trial.wait_saying(main, "Contested", "10s");

        fight(&trial);
        assert!(before_tenth.elapsed() >= Duration::from_secs(10), "the eleventh repair did not wait");
        trial.wait_saying(main, "Contested", "20s");

        (trial.subject.disturb)(&trial.nomad);
        trial.annotate(main, RETRY, "1");
        trial.wait_owner("main", 0);
    });
}

#[test]
fn a_rival_that_never_rests_gets_no_more_than_ten_quick_repairs() {
    let world = World::new();
    world.deploy(&Job::idle("web"), json!({}));
    wait_until("the contest", || {
        world.nomad.edit_job("web", |job| job["Priority"] = json!(80));
        reason(&world.get("web")) == "Contested"
    });
    world.wait_saying("web", "Contested", "Priority");
    assert!(world.operator.metric("drift_repairs_total", &[]) <= 11.0);

    world.deploy(&Job::idle("web").value("2"), json!({}));
    assert_eq!(world.job("web")["Priority"], 50);
}
