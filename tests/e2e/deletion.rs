//! What deleting a resource does to Nomad.

use crate::support::*;

#[test]
fn deletion_waits_for_the_allocations_and_a_revert_brings_the_job_back() {
    let world = World::new();
    let release = world.scratch("release");
    let script = format!("trap '' INT TERM; until [ -e {} ]; do sleep 0.1; done", release.display());
    let job = Job::service("web").script(&script).in_task("kill_timeout = \"30s\"");
    world.deploy(&job, json!({}));
    world.begin_deletion("web");
    world.wait_saying("web", "Deleting", "1 allocation");
    std::fs::write(&release, "").unwrap();
    world.wait_gone("web");
    assert_eq!((&world.job("web")["Stop"], world.claims()), (&json!(true), vec![]));

    std::fs::remove_file(&release).unwrap();
    world.deploy(&job, json!({}));
    assert_eq!(world.job("web")["Stop"], false);
}

#[test]
fn purging_right_after_creating_does_not_crash_nomad() {
    let mut world = World::with(Options { client: false, ..Options::default() }, |_, _| {});
    for round in 0..30 {
        world.submit(&Job::service("web"), json!({"deletionPolicy": "Purge"}));
        wait_until("the register", || world.registers() > round);
        world.delete("web");
    }
    world.nomad.agents[0].process.assert_running();
    assert_eq!((world.nomad.get("jobs"), world.claims()), (json!([]), vec![]));
}

#[test]
fn clean_up_needs_neither_the_source_nor_the_status() {
    let mut world = World::new();
    world.config_map("spec", json!({"hcl": Job::idle("web").hcl()}));
    world.apply("NomadJob", "web", json!({"jobspecFrom": {"configMapKeyRef": {"name": "spec", "key": "hcl"}}}));
    world.wait("web", "Healthy");
    world.operator.process.kill();
    world.patch("NomadJob/web/status", json!({"status": null}));
    world.begin_deletion("ConfigMap/spec");
    world.begin_deletion("web");
    world.operator.restart();
    world.wait_gone("web");
    assert_eq!(world.job("web")["Stop"], true);
}

#[test]
fn a_job_that_someone_made_anew_under_the_same_id_is_not_stopped() {
    let world = World::new();
    world.deploy(&Job::idle("web"), json!({"driftPolicy": "Warn"}));
    world.purge_by_hand("web");
    world.run_by_hand(&Job::idle("web").value("theirs"));
    world.delete("web");
    assert_eq!((&world.job("web")["Stop"], world.claims()), (&json!(false), vec![]));
}

#[test]
fn the_children_go_with_their_parent_and_no_other_job_does() {
    let world = World::new();
    let sleeper = |id: &str| Job::batch(id).script("exec sleep 3600");
    let bystander = "report/dispatch-not-a-child";
    world.run_by_hand(&sleeper(bystander));
    world.submit(&sleeper("report").in_job("parameterized {}"), json!({}));
    world.submit(
        &sleeper("nightly").in_job("periodic {\ncrons = [\"0 0 1 1 *\"]\n}"),
        json!({"deletionPolicy": "Purge"}),
    );
    assert_eq!(world.wait("report", "Registered")["status"]["type"], "parameterized");
    assert_eq!(world.wait("nightly", "Registered")["status"]["type"], "periodic");
    let child = world.nomad.post("job/report/dispatch", json!({}))["DispatchedJobID"].as_str().unwrap().to_owned();
    world.nomad.post("job/nightly/periodic/force", json!({}));
    let running = || {
        items(&world.nomad.get("allocations"))
            .into_iter()
            .filter(|it| it["ClientStatus"] == "running")
            .map(|it| it["JobID"].clone())
            .collect::<Vec<_>>()
    };
    wait_until("the runs", || running().len() == 3);

    world.delete("report");
    world.delete("nightly");
    assert_eq!(running(), [bystander]);
    assert_eq!(world.job(&child)["Stop"], true);
    assert_eq!(world.nomad.get("jobs?prefix=nightly"), json!([]));
}

/// With no controller manager here, the test deletes in the order that one would.
#[test]
fn jobs_are_cleaned_up_after_their_connection_has_gone_or_say_how_to_orphan() {
    let mut world = World::with(Options { acl: true, ..Options::default() }, |_, _| {});
    world.secret("token", json!({"token": world.nomad.token}));
    world.apply("NomadConnection", "prod", json!({"address": world.proxy.url, "tokenSecretRef": {"name": "token"}}));
    for id in ["first", "second"] {
        world.deploy(&Job::idle(id), json!({"connectionRef": {"name": "prod"}}));
    }
    world.begin_deletion("Secret/token");
    world.wait_saying("first", "ConnectionNotReady", "token does not exist");
    world.delete("NomadConnection/prod");
    world.delete("first");
    assert_eq!(world.job("first")["Stop"], true);

    world.operator.restart();
    world.begin_deletion("second");
    world.wait_saying("second", "DeletionBlocked", "set spec.deletionPolicy to Orphan");
    world.set("second", json!({"deletionPolicy": "Orphan"}));
    world.wait_gone("second");
    assert_eq!(world.job("second")["Stop"], false);
}

#[test]
fn a_replacement_in_the_middle_of_a_reconcile_gets_the_finalizer_back() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    world.deploy(&Job::idle("web"), json!({}));
    world.reconcile("web");

    // Both sides wait here, first for the reconcile to begin and then for the replacement to end.
    let meeting = std::sync::Arc::new(std::sync::Barrier::new(2));
    let in_proxy = meeting.clone();
    world.proxy.once("GET /v1/job/web?", move || {
        in_proxy.wait();
        in_proxy.wait();
        proxy::Action::Forward
    });
    world.annotate("web", "reconcile.fluxcd.io/requestedAt", "now");
    meeting.wait();
    world.patch("web", json!({"metadata": {"finalizers": null, "annotations": {"nomad-operator.dev/holdings": null}}}));
    meeting.wait();
    world.wait_for("web", "the finalizer", |it| it["metadata"]["finalizers"].is_array());
}
