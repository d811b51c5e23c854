//! Changes made in Nomad are put back, and nothing else is written.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::support::proxy::Action;
use crate::support::*;

fn value(job: &Value) -> &Value {
    &job["TaskGroups"][0]["Tasks"][0]["Env"]["V"]
}

fn repairs_each_kind_of_change(world: &World) {
    world.deploy(&Job::service("web"), json!({}));
    type Edit = fn(&mut Value);
    let edits: [(Edit, &str); 4] = [
        (|job| job["TaskGroups"][0]["Count"] = json!(3), "group g: Count"),
        (|job| job["TaskGroups"][0]["Tasks"][0]["Env"]["V"] = json!("2"), "group g, task t: Env[V]"),
        (|job| job["Priority"] = json!(70), "job: Priority"),
        (|job| job["Spreads"] = json!([{"Attribute": "${node.datacenter}"}]), "job: Spread"),
    ];
    for (edit, field) in edits {
        world.nomad.edit_job("web", edit);
        world.wait_event("DriftCorrected", field);
    }
    world.nomad.delete("job/web");
    world.wait_event("DriftCorrected", "job: Stop");
    let job = world.job("web");
    assert_eq!(
        json!([job["TaskGroups"][0]["Count"], value(&job), job["Priority"], job["Spreads"], job["Stop"]]),
        json!([1, "1", 50, null, false])
    );

    world.wait_for("web", "health", |it| reason(it) == "Healthy" && it["status"]["jobVersion"] == job["Version"]);
    world.purge_by_hand("web");
    world.wait_event("DriftCorrected", "purged");
    world.wait_for("web", "the new job", |it| reason(it) == "Healthy" && it["status"]["jobVersion"] == 0);
    assert_eq!(world.operator.metric("drift_repairs_total", &[]), 6.0);
}

#[test]
fn outside_changes_are_put_back_and_named() {
    repairs_each_kind_of_change(&World::new());
}

#[test]
fn outside_changes_are_put_back_without_the_event_stream() {
    let world = World::new();
    world.proxy.set_rule(|request| {
        if request.contains("/event/stream") { Action::Reply(403, "text/plain", "") } else { Action::Forward }
    });
    repairs_each_kind_of_change(&world);
}

#[test]
fn a_job_that_is_purged_before_any_feed_hears_of_it_is_put_back() {
    let world = World::managed(SERVER_ONLY);
    let is_jobs_feed = |request: &str| request.starts_with("GET /v1/jobs?") && request.contains("index=");
    let hold_lists = |is_held: bool| {
        world.proxy.set_rule(move |request| match request.contains("/event/stream") {
            true => Action::Reply(403, "text/plain", ""),
            false if is_held && is_jobs_feed(request) => Action::Hang,
            false => Action::Forward,
        })
    };
    hold_lists(true);
    // The jobs around `web` let the feeds start before it, and let the echo of its claim pass before the purge.
    for id in ["first", "web", "last"] {
        world.deploy(&Job::idle(id), json!({}));
    }
    world.purge_by_hand("web");
    hold_lists(false);
    world.proxy.cut();
    wait_until("the job to be back", || world.nomad.find("job/web").is_some());
}

#[test]
fn resyncs_restarts_and_a_new_token_write_nothing() {
    let mut token_file = None;
    let mut world = World::with(Options { acl: true, ..Options::default() }, |nomad, command| {
        let file = token_file.insert(nomad.sandbox.write("token", nomad.token.as_ref().unwrap()));
        command.arg("--resync-interval=20ms").arg("--nomad-token-file").arg(file);
    });
    world.submit(&Job::batch("nightly").in_job("periodic {\ncrons = [\"0 0 1 1 *\"]\n}"), json!({}));
    world.deploy(&Job::service("random").expression("uuidv4()").scaling(1, 3), json!({}));
    world.wait("nightly", "Registered");
    let before = ["nightly", "random"].map(|id| world.footprint(id));
    let writes = world.proxy.writes();

    let passes = |world: &World| world.operator.metric("reconciles_total", &[]);
    let start = passes(&world);
    wait_until("100 resyncs of each", || passes(&world) > start + 200.0);
    world.operator.restart();
    let new = world.nomad.post("acl/token", json!({"Type": "management"}));
    world.nomad.sandbox.write("token", format!("{}\n", new["SecretID"].as_str().unwrap()));
    wait_until("the new token", || world.operator.process.log().contains("files changed"));
    assert_eq!(reason(&world.reconcile("nightly")), "Registered");
    assert_eq!(reason(&world.reconcile("random")), "Healthy");
    assert_eq!(world.proxy.writes(), writes);
    assert_eq!(["nightly", "random"].map(|id| world.footprint(id)), before);

    world.nomad.edit_job("random", |job| job["Priority"] = json!(70));
    world.wait_event("DriftCorrected", "Priority");
    assert_eq!(world.job("random")["NomadTokenID"], new["AccessorID"]);
    assert_eq!(world.footprint("random")["allocations"], before[1]["allocations"], "the repair must keep the UUID");
}

#[test]
fn a_resync_makes_no_call_for_a_job_and_writes_no_status() {
    let world = World::with(Options::default(), |_, command| _ = command.arg("--resync-interval=20ms"));
    world.deploy(&Job::service("web"), json!({}));
    world.deploy(&Job::idle("idle"), json!({}));
    let activity = || {
        let per_job = world
            .proxy
            .requests()
            .iter()
            .filter(|request| request.contains("/v1/job/") || request.contains("/v1/var/"))
            .count();
        (per_job, ["web", "idle"].map(|name| world.get(name)["metadata"]["resourceVersion"].clone()))
    };
    world.wait_for_rest(activity);
}

#[test]
fn a_nomad_namespace_made_after_the_start_is_watched_too() {
    let world = World::new();
    world.deploy(&Job::idle("first"), json!({}));
    world.nomad.post("namespace/late", json!({"Name": "late"}));
    world.deploy(&Job::idle("web"), json!({"nomadNamespace": "late"}));
    // With the list stuck, only the stream can tell.
    world.proxy.set_rule(|request| if request.starts_with("GET /v1/jobs?") { Action::Hang } else { Action::Forward });
    for priority in [60, 70] {
        world.nomad.edit_job("web?namespace=late", |job| job["Priority"] = json!(priority));
        wait_until("the repair", || world.job("web?namespace=late")["Priority"] == 50);
    }
}

#[test]
fn the_list_that_follows_jobs_leaves_out_their_runs() {
    let world = World::new();
    world.run_by_hand(&Job::batch("work").in_job("parameterized {}"));
    world.nomad.post("job/work/dispatch", json!({}));
    world.deploy(&Job::idle("web"), json!({}));
    assert_eq!(items(&world.nomad.get("jobs")).len(), 3);
    let requests = world.proxy.requests();
    let query = requests.iter().find_map(|request| request.strip_prefix("GET /v1/jobs?")).unwrap();
    let listed: Vec<Value> =
        items(&world.nomad.get(&format!("jobs?{query}"))).iter().map(|it| it["ID"].clone()).collect();
    assert_eq!(listed, ["web", "work"]);
}

/// Nomad publishes an event before it commits the change, and cannot be made to pause between the two.
fn as_it_is_now(world: &World, path: &str) -> &'static str {
    world.nomad.get(path).to_string().leak()
}

/// Sets the priority of the job `web` to 70, and lets the read that its event prompts miss that.
fn edit_unseen(world: &World) {
    // The feed's echo of the claim would give the job another look.
    let index = format!("index={}&", world.nomad.get("vars")[0]["ModifyIndex"]);
    let is_heard = |request: &String| request.starts_with("GET /v1/vars?") && request.contains(&index);
    wait_until("the echo", || world.proxy.requests().iter().any(is_heard));
    world.reconcile("web");
    let before = as_it_is_now(world, "job/web");
    world.proxy.once("GET /v1/job/web?", move || Action::Reply(200, "application/json", before));
    world.nomad.edit_job("web", |job| job["Priority"] = json!(70));
}

#[test]
fn a_change_whose_event_comes_before_its_commit_is_put_back() {
    let world = World::new();
    world.deploy(&Job::idle("web"), json!({}));
    edit_unseen(&world);
    wait_until("the repair", || world.job("web")["Priority"] == 50);
}

#[test]
fn a_change_whose_event_comes_before_its_commit_shows_in_the_plan_of_a_held_revision() {
    let world = World::new();
    world.deploy(&Job::idle("web"), json!({}));
    world.submit(&Job::idle("web").value("2"), json!({"suspend": true}));
    world.wait("web", "Suspended");
    edit_unseen(&world);
    wait_until("the plan", || world.wait("web", "Suspended")["status"]["plan"].to_string().contains("Priority"));
}

#[test]
fn a_crash_whose_event_comes_before_its_commit_is_reported() {
    let world = World::new();
    let flag = world.scratch("crash");
    let script = format!("until [ -e {} ]; do sleep 0.1; done; exit 3", flag.display());
    let waits = "attempts = 1\ndelay = \"1h\"\ninterval = \"24h\"\nmode = \"fail\"";
    world.deploy(&Job::service("web").script(&script).restart(waits), json!({}));
    let (before, http) = (as_it_is_now(&world, "job/web/allocations"), world.nomad.http.clone());
    let (url, seen) = (format!("{}/v1/job/web/allocations", world.nomad.url), Mutex::new(BTreeSet::new()));
    world.proxy.set_rule(move |request| {
        let index = || http.get(&url).send().unwrap().json::<Value>().unwrap()[0]["ModifyIndex"].as_u64();
        let is_first = request.starts_with("GET /v1/job/web/allocations") && seen.lock().unwrap().insert(index());
        // A list without its index would be refused, and read again for that reason.
        if is_first { Action::Reply(200, "application/json\r\nX-Nomad-Index: 1", before) } else { Action::Forward }
    });
    std::fs::write(&flag, "").unwrap();
    world.wait_saying("web", "Degraded", "exited with code 3");
}
