use proptest::prelude::*;
use serde_json::{Value, from_value, json};

use super::*;
use crate::fuzz::seeded;

const NOW: i64 = 1000;

/// An allocation of version 1 in slot `slot`, from words that each say how it differs from a healthy one.
fn allocation(slot: usize, words: &str) -> Allocation {
    let started = |age: i64| json!(Timestamp::from_second(NOW - age).unwrap());
    let mut it = json!({
        "ID": format!("a{slot}"), "Name": format!("g[{slot}]"), "NodeID": slot.to_string(), "NodeName": format!("n{slot}"), "TaskGroup": "g",
        "JobVersion": 1, "DesiredStatus": "run", "ClientStatus": "running", "DeploymentStatus": {"Healthy": true},
    });
    let mut task = json!({"State": "running", "StartedAt": started(60)});
    let exit = |code: i64| json!([{"Type": "Terminated", "ExitCode": code}]);
    // Each is a type, a second and an exit code.
    const STARTED: (&str, i64, i64) = ("Started", 0, 0);
    const ASKED: (&str, i64, i64) = ("Restart Signaled", 50, 0);
    const KILLED: (&str, i64, i64) = ("Terminated", 50, 130);
    let events = |all: &[(&str, i64, i64)]| {
        all.iter().map(|(kind, at, code)| json!({"Type": kind, "Time": at * 1_000_000_000, "ExitCode": code})).collect()
    };
    for word in words.split_whitespace() {
        match word {
            "ok" => {}
            "old" => it["JobVersion"] = json!(0),
            "stopping" => it["DesiredStatus"] = json!("stop"),
            "unjudged" => it["DeploymentStatus"] = Value::Null,
            "young" => task["StartedAt"] = started(4),
            "restarted" => (task["Restarts"], task["Events"]) = (json!(1), exit(3)),
            "asked" => (task["Restarts"], task["Events"]) = (json!(1), events(&[STARTED, ASKED, KILLED])),
            "asked-long-ago" => {
                let cut_off = json!([{"Type": "Terminated", "ExitCode": 130}, {"Type": "Restarting"}]);
                (task["Restarts"], task["Events"]) = (json!(3), cut_off)
            }
            "looping" => (task["Restarts"], task["Events"]) = (json!(1), events(&[STARTED, ("Terminated", 40, 3)])),
            "once" => (task["Restarts"], task["Events"]) = (json!(1), events(&[STARTED, ("Terminated", 600, 3)])),
            "recovered" => task["Events"] = events(&[STARTED, ("Terminated", 1, 3), STARTED, ASKED, KILLED]),
            "crashed-late" => task["Events"] = events(&[STARTED, ("Terminated", 40, 3)]),
            "exiting" => task["Events"] = events(&[STARTED, ("Terminated", 990, 3)]),
            "exiting-well" => task["Events"] = events(&[STARTED, ("Terminated", 990, 0)]),
            "exiting-as-asked" => task["Events"] = events(&[STARTED, ("Terminated", 1, 3), STARTED, ASKED, KILLED]),
            "waiting" => task["State"] = json!("pending"),
            "failed" => {
                (it["ClientStatus"], task) =
                    (json!("failed"), json!({"State": "dead", "Failed": true, "Events": exit(3)}))
            }
            "complete" => (it["ClientStatus"], task) = (json!("complete"), json!({"State": "dead", "Events": exit(0)})),
            "killed" => task["Events"] = json!([{"Type": "Killing"}, {"Type": "Terminated"}]),
            "retried" => (it["Name"], it["CreateIndex"]) = (json!("g[0]"), json!(9)),
            status => it["ClientStatus"] = json!(status),
        }
    }
    let is_up = task["State"] == "running" && !words.contains("exiting");
    if let Some(events) = task.get_mut("Events").and_then(Value::as_array_mut).filter(|_| is_up) {
        events.push(json!({"Type": "Started"}));
    }
    it["TaskStates"] = json!({"t": task});
    from_value(it).unwrap()
}

/// `facts` are words about the job, its deployment and its evaluations.
fn judge(scheduler: &str, count: u64, facts: &str, allocations: &[&str]) -> Health {
    let has = |word: &str| facts.split(' ').any(|fact| fact == word);
    let status = if has("dead") { "dead" } else { "running" };
    let job = Job(
        json!({"Type": scheduler, "Version": 1, "Status": status, "Stop": has("stopped"), "TaskGroups": [{"Name": "g", "Count": count}]}),
    );
    let canaries =
        json!({"g": {"DesiredCanaries": u8::from(has("canary")), "HealthyAllocs": 1, "AutoPromote": has("auto")}});
    let deployment = ["running", "successful", "failed"].into_iter().find(|status| has(status));
    let failure = json!({"g": {"NodesEvaluated": 2, "ConstraintFiltered": {"${meta.gpu} = true": 1, "computed class ineligible": 1}}});
    let evaluations = ["blocked", "pending"].into_iter().filter(|status| has(status));
    let trigger = if has("node-update") { "node-update" } else { "job-register" };
    let evaluation = |status| json!({"Status": status, "TriggeredBy": trigger, "FailedTGAllocs": (status == "blocked").then_some(&failure)});
    let runtime = Runtime {
        evaluations: evaluations.map(|status| from_value(evaluation(status)).unwrap()).collect(),
        allocations: allocations.iter().enumerate().map(|(slot, words)| allocation(slot, words)).collect(),
        deployment: deployment
            .map(|status| from_value(json!({"Status": status, "JobVersion": 1, "TaskGroups": canaries})).unwrap()),
        unplaced: has("room").then(|| [("g".to_owned(), 1)].into()),
        ..Runtime::default()
    };
    let now = Timestamp::from_second(NOW).unwrap();
    assess(&Subject {
        job: &job,
        runtime: &runtime,
        revision: "rev",
        was_ready: has("was-ready"),
        run_versions: 1..=1,
        now,
        remembered: &[],
        is_public: &|_| true,
        redact: &str::to_owned,
    })
}

#[test]
fn each_state_has_its_reason_and_its_words() {
    use Reason::*;
    type Row = (&'static str, u64, &'static str, &'static [&'static str], Reason, &'static str);
    let table: [Row; 56] = [
        ("service", 2, "successful", &["ok", "ok", "old stopping"], Healthy, "2 of 2"),
        ("service", 1, "", &["ok"], Healthy, "1 of 1"),
        ("service", 1, "pending", &["old"], Deploying, "0 of 1"),
        ("service", 1, "running", &["ok"], Deploying, "1 of 1"),
        ("service", 1, "", &["ok", "old"], Deploying, "replaced or stopped: 1"),
        ("service", 1, "", &["unjudged young"], Deploying, "0 of 1"),
        ("service", 1, "", &["unjudged"], Healthy, ""),
        ("service", 1, "", &["unjudged waiting"], Deploying, ""),
        ("service", 1, "running canary", &["ok", "old"], AwaitingPromotion, "promote=rev"),
        ("service", 1, "running canary auto", &["ok", "old"], Deploying, ""),
        ("service", 1, "running canary", &["failed", "old"], Deploying, "exited with code 3"),
        ("service", 1, "running blocked", &[], PlacementBlocked, "no node has meta.gpu = true"),
        ("service", 1, "successful blocked", &["ok"], Healthy, ""),
        ("service", 1, "failed", &["failed"], DeploymentFailed, "task t of allocation a0 exited with code 3"),
        ("service", 1, "successful", &["failed"], Degraded, "exited with code 3"),
        ("service", 1, "successful", &["restarted waiting"], Degraded, "exited with code 3"),
        ("service", 1, "successful", &["restarted young"], Degraded, "exited with code 3"),
        ("service", 1, "successful", &["restarted"], Healthy, ""),
        ("service", 1, "successful", &["exiting"], Degraded, "exited with code 3"),
        ("system", 1, "was-ready", &["exiting"], Degraded, "exited with code 3"),
        ("service", 1, "successful", &["exiting-well"], Healthy, ""),
        ("service", 1, "successful", &["exiting-as-asked"], Healthy, ""),
        ("service", 1, "successful", &["failed stopping", "retried unjudged"], Healthy, ""),
        ("service", 1, "successful", &["asked young"], Deploying, "restarting on request"),
        ("service", 1, "successful", &["asked waiting"], Deploying, "restarting on request"),
        ("service", 1, "successful", &["asked-long-ago young"], Deploying, "restarting on request"),
        ("service", 1, "successful", &["restarted recovered young"], Deploying, "restarting on request"),
        ("service", 2, "successful", &["asked young", "failed"], Degraded, "exited with code 3"),
        ("service", 1, "successful", &["looping"], Degraded, "exited with code 3"),
        ("service", 1, "successful", &["once"], Healthy, ""),
        ("service", 1, "successful", &["failed crashed-late stopping", "retried"], Degraded, "allocation a0"),
        ("batch", 1, "dead", &["complete killed"], JobFailed, "stopped before its tasks"),
        ("service", 1, "failed", &["failed stopping", "retried"], DeploymentFailed, "exited with code 3"),
        ("service", 1, "failed blocked", &[], DeploymentFailed, "no node has meta.gpu"),
        ("service", 1, "was-ready", &["unknown"], Degraded, "disconnected"),
        ("service", 0, "", &[], Healthy, "count of 0"),
        ("service", 0, "", &["old stopping"], Deploying, ""),
        ("system", 1, "successful", &[], PlacementBlocked, "no node is eligible"),
        ("system", 1, "pending", &[], Deploying, ""),
        ("system", 1, "", &["ok", "stopping complete"], Healthy, "1 of 1"),
        ("system", 1, "blocked", &["ok"], PlacementBlocked, "meta.gpu"),
        ("system", 1, "was-ready", &["ok", "stopping lost"], Degraded, "lost with node n1"),
        ("system", 1, "was-ready", &["ok", "unjudged young"], Deploying, "1 of 2"),
        ("system", 1, "was-ready", &["failed", "unjudged young"], Degraded, "exited with code 3"),
        ("system", 1, "room pending node-update", &[], Deploying, "0 of 1"),
        ("system", 1, "was-ready room pending node-update", &["ok"], Deploying, "1 of 2"),
        ("system", 1, "was-ready room", &["stopping complete"], Degraded, "nomad job eval"),
        ("batch", 2, "", &["complete", "ok"], Running, "1 of 2"),
        ("batch", 1, "dead", &["failed", "retried complete"], Completed, "1 of 1"),
        ("batch", 1, "pending", &["failed"], Running, "exited with code 3"),
        ("batch", 1, "dead", &["failed"], JobFailed, "exited with code 3"),
        ("batch", 1, "dead pending", &["old complete"], Running, "0 of 1"),
        ("batch", 1, "dead stopped", &["complete stopping killed"], JobFailed, "stopped before"),
        ("batch", 1, "dead", &[], OutcomeUnknown, "already-ran=rev"),
        ("sysbatch", 1, "dead", &[], PlacementBlocked, ""),
        ("sysbatch", 1, "dead", &["complete", "failed"], JobFailed, "1 of 2"),
    ];
    for (scheduler, count, facts, allocations, reason, part) in table {
        let outcome = judge(scheduler, count, facts, allocations).outcome;
        assert!(
            outcome.reason == reason && outcome.message.contains(part),
            "{scheduler} {facts} {allocations:?}: {outcome:?}"
        );
    }
}

#[test]
fn an_allocation_that_only_needs_time_is_looked_at_again_when_it_has_had_it() {
    let next = judge("service", 1, "successful", &["restarted young"]).outcome.next;
    assert_eq!(next, crate::api::Next::After(std::time::Duration::from_secs(6)));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_job_is_ready_without_enough_good_allocations(
        scheduler in prop::sample::select(vec!["service", "system", "batch", "sysbatch"]),
        count in 1..3_u64,
        facts in prop::sample::subsequence(vec!["dead", "running", "successful", "failed", "canary", "blocked", "pending", "was-ready"], 0..4),
        allocations in prop::collection::vec(prop::sample::select(vec![
            "ok", "complete", "old", "old complete", "failed", "stopping", "pending", "stopping lost", "unknown", "restarted young", "waiting", "complete stopping killed",
        ]), 0..4),
    ) {
        let good = if scheduler.ends_with("batch") { "complete" } else { "ok" };
        let needed = if scheduler.starts_with("sys") { 1 } else { count as usize };
        if judge(scheduler, count, &facts.join(" "), &allocations).outcome.is_ready() {
            prop_assert!(allocations.iter().filter(|words| **words == good).count() >= needed);
        }
    }
}
