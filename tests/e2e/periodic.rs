//! The runs of a periodic job.

use crate::support::*;

/// It runs only when forced, and exits with the code in the scratch file `code`.
fn nightly(world: &World) -> Job {
    let script = format!("exit $(cat {})", world.scratch("code").display());
    Job::batch("nightly").script(&script).in_job("periodic {\ncrons = [\"0 0 29 2 *\"]\n}")
}

fn run(world: &World, code: &str, outcome: &str) -> Value {
    world.nomad.sandbox.write("code", code);
    let last = world.get("nightly")["status"]["runs"]["last"]["jobId"].take();
    // A run's ID has the second in which it was launched.
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    wait_until("the next second", || !last.as_str().is_some_and(|id| id.ends_with(&now().to_string())));
    world.nomad.post("job/nightly/periodic/force", json!({}));
    let ended = world.wait_for("nightly", "the run", |it| it["status"]["runs"]["last"]["jobId"] != last);
    assert_eq!(ended["status"]["runs"]["last"]["outcome"], outcome);
    ended
}

fn has_failed(object: &Value) -> bool {
    condition(object, "LastRunFailed")["status"] == "True"
}

#[test]
fn a_failed_run_is_reported_until_a_run_succeeds_even_after_a_collection() {
    let mut world = World::new();
    world.submit(&nightly(&world), json!({}));
    assert_eq!(world.wait("nightly", "Registered")["status"]["runs"], json!({"running": 0}));
    let failed = run(&world, "3", "Failed");
    assert_eq!((reason(&failed), has_failed(&failed)), ("Registered", true));
    assert_eq!(failed["status"]["lastFailure"]["exitCode"], 3);
    world.wait_event("LastRunFailed", "exited with code 3");
    wait_until("the metric", || world.operator.metric("resources", &["condition=\"LastRunFailed\""]) == 1.0);

    world.collect(&failed["status"]["runs"]["last"]["jobId"].as_str().unwrap().replace('/', "%2F"));
    world.operator.restart();
    assert!(has_failed(&world.reconcile("nightly")));
    let succeeded = run(&world, "0", "Succeeded");
    let runs = &succeeded["status"]["runs"];
    assert!(!has_failed(&succeeded) && runs["lastSuccessTime"] == runs["last"]["time"], "{succeeded}");
    assert_eq!(world.events().iter().filter(|event| event.starts_with("LastRunFailed")).count(), 1);
}

#[test]
fn a_required_run_that_fails_stalls_the_job_until_a_retry_or_a_new_revision() {
    let world = World::new();
    let require = json!({"health": {"runs": "Require"}});
    world.submit(&nightly(&world), require.clone());
    world.wait("nightly", "Registered");
    for token in ["1", "2"] {
        assert_eq!(reason(&run(&world, "3", "Failed")), "LastRunFailed");
        world.annotate("nightly", RETRY, token);
        world.wait("nightly", "Registered");
        assert!(!has_failed(&world.reconcile("nightly")));
    }
    run(&world, "3", "Failed");
    // A token that was used before comes back with a revert in Git, and asks for nothing.
    world.annotate("nightly", RETRY, "1");
    assert_eq!(reason(&world.reconcile("nightly")), "LastRunFailed");
    world.submit(&nightly(&world).value("2"), require);
    world.wait("nightly", "Registered");
    assert!(!has_failed(&world.reconcile("nightly")));
    assert_eq!(world.registers(), 2);
}

#[test]
fn a_run_that_cannot_be_placed_is_reported() {
    let world = World::new();
    let job = Job::batch("nightly").needs_gpu().in_job("periodic {\ncrons = [\"0 0 1 1 *\"]\n}");
    world.submit(&job, json!({}));
    world.wait("nightly", "Registered");
    world.nomad.post("job/nightly/periodic/force", json!({}));
    world.wait_saying("nightly", "Registered", "no node has meta.gpu");
    world.set("nightly", json!({"health": {"runs": "Require"}}));
    world.wait_saying("nightly", "PlacementBlocked", "no node has meta.gpu");
    world.nomad.post(&world.nomad.meta_path(), json!({"Meta": {"gpu": "true"}}));
    world.wait_for("nightly", "the run", |it| reason(it) == "Registered" && it["status"]["runs"]["last"].is_object());
}
