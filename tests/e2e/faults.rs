//! Faults between the program and real servers. The runs are seeded; `make soak` makes them long.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::stack::sandbox::signal;
use crate::support::proxy::{Action, Proxy, is_write};
use crate::support::*;

/// Workloads that no fault may disturb, and the checks that hold after every run.
struct Bystanders(Value);

impl Bystanders {
    fn start(world: &World) -> Self {
        world.submit(&world.counting_batch("done"), json!({}));
        world.deploy(&Job::service("steady"), json!({}));
        world.submit(&Job::service("sick").script("exit 1"), json!({}));
        world.wait("done", "Completed");
        world.wait("sick", "DeploymentFailed");
        Self(world.footprint("steady"))
    }

    fn check(&self, world: &World) {
        for (name, wanted) in [("steady", "Healthy"), ("done", "Completed"), ("sick", "DeploymentFailed")] {
            world.reconcile(name);
            world.wait(name, wanted);
        }
        assert_eq!((&world.footprint("steady"), world.runs("done")), (&self.0, 1));
        assert_eq!(world.allocations("steady")[0]["TaskStates"]["t"]["Restarts"], 0);
        assert!(world.history_of("sick").iter().all(|it| condition(it, "Ready")["status"] != "True"));

        let resources =
            items(&world.cluster.kube.get(&crate::stack::kube::collection("NomadJob", &world.name))["items"]);
        let sorted = |mut ids: Vec<Value>| {
            ids.sort_by_key(Value::to_string);
            ids
        };
        let owned = sorted(resources.iter().map(|it| json!([it["status"]["jobId"], it["metadata"]["uid"]])).collect());
        let claims = world.claims().into_iter().map(|claim| {
            let variable = world.nomad.get(&format!("var/{}", claim["Path"].as_str().unwrap()));
            let claim: Value = serde_json::from_str(variable["Items"]["claim"].as_str().unwrap()).unwrap();
            json!([claim["job"], claim["holder"]["uid"]])
        });
        assert_eq!(sorted(claims.collect()), owned, "every claim has a resource, and every resource its claim");
        for job in items(&world.nomad.get("jobs")).iter().filter(|job| job["Stop"] == false) {
            assert!(owned.iter().any(|pair| pair[0] == job["ID"]), "{} has no owner", job["ID"]);
        }
    }
}

/// Creates, updates, renames and deletes one service and one batch job. `settle` must wait until
/// its argument holds.
fn life_cycle(world: &mut World, tag: &str, mut settle: impl FnMut(&mut World, &dyn Fn(&World) -> bool)) {
    let has = |world: &World, name: &str, reasons: &[&str]| {
        let it = world.get(name);
        it["status"]["observedGeneration"] == it["metadata"]["generation"] && reasons.contains(&reason(&it))
    };
    let (name, renamed, batch) = (&format!("web-{tag}"), &format!("new-{tag}"), &format!("batch-{tag}"));
    for (job, version) in [(Job::idle(name), 0), (Job::idle(name).value("2"), 1), (Job::idle(renamed), 0)] {
        world.apply("NomadJob", name, json!({"jobspec": job.hcl(), "deletionPolicy": "Purge"}));
        settle(world, &|world| has(world, name, &["Healthy"]));
        assert_eq!(world.job(&job.id)["Version"], version, "{tag}");
    }
    assert_eq!(json!([world.job(name)["Stop"], world.job(name)["Version"]]), json!([true, 2]), "{tag}");
    world.begin_deletion(name);
    settle(world, &|world| world.find(name).is_none());
    assert_eq!(world.nomad.find(&format!("job/{renamed}")), None);

    world.submit(&world.counting_batch(batch), json!({}));
    settle(world, &|world| has(world, batch, &["Completed", "OutcomeUnknown"]));
    assert_eq!(world.runs(batch), usize::from(reason(&world.get(batch)) == "Completed"), "{tag}");
}

/// Kills the operator at its `n`th write to Nomad, for every `n`, once before Nomad sees the write
/// and once after. Its writes to Kubernetes lie between those, so each is covered on both sides too.
#[test]
fn a_kill_before_or_after_any_write_loses_nothing() {
    let mut world = World::new();
    let bystanders = Bystanders::start(&world);
    let pid = Arc::new(AtomicUsize::new(0));
    let mut kills = 0;
    // No step of the life cycle makes more writes than this.
    for (nth, lands) in (0..6).flat_map(|nth| [(nth, false), (nth, true)]) {
        let count = Arc::new(AtomicUsize::new(0));
        let (victim, counter) = (pid.clone(), count.clone());
        pid.store(world.operator.process.id() as usize, SeqCst);
        world.proxy.set_rule(move |request| {
            if !is_write(request) || counter.fetch_add(1, SeqCst) != nth {
                return Action::Forward;
            }
            signal(victim.load(SeqCst) as u32, "KILL");
            if lands { Action::DropReply } else { Action::Drop }
        });
        life_cycle(&mut world, &format!("{nth}-{lands}"), |world, holds| {
            wait_until("the step", || {
                if world.operator.process.exit_status().is_some() {
                    world.operator.restart();
                    pid.store(world.operator.process.id() as usize, SeqCst);
                    kills += 1;
                }
                holds(world)
            });
            count.store(0, SeqCst);
        });
    }
    world.proxy.clear_rule();
    assert!(kills >= 2 * (3 + 3 + 5 + 3 + 4), "only {kills} kills");
    bystanders.check(&world);
}

#[test]
fn bad_replies_at_random_lose_nothing() {
    let seed = setting("SEED", 1) as u64;
    // The resync interval also caps the backoff, which a run of bad luck would make very long.
    let mut world = World::with(Options::default(), |_, command| _ = command.arg("--resync-interval=1s"));
    let bystanders = Bystanders::start(&world);
    let (random, faults) = (Mutex::new(fastrand::Rng::with_seed(seed)), Arc::new(AtomicUsize::new(0)));
    let counter = faults.clone();
    // A hang costs a whole time-out, so only the long run has them.
    let kinds = if setting("ROUNDS", 0) > 0 { 7 } else { 6 };
    world.proxy.set_rule(move |_| {
        let action = match random.lock().unwrap().usize(..70) {
            drawn if drawn >= kinds => return Action::Forward,
            0 => Action::Reply(429, "text/plain", "Your IP is issuing too many concurrent connections"),
            1 => Action::Reply(500, "text/plain", "rpc error: leadership lost while committing log"),
            2 => Action::Reply(502, "text/html", "<html><body>Bad Gateway</body></html>"),
            3 => Action::HalfReply,
            4 => Action::DropReply,
            5 => Action::Drop,
            _ => Action::Hang,
        };
        counter.fetch_add(1, SeqCst);
        action
    });
    for round in 0..setting("ROUNDS", 3) {
        life_cycle(&mut world, &format!("{seed}-{round}"), |world, holds| wait_until("the step", || holds(world)));
    }
    world.proxy.clear_rule();
    assert!(faults.load(SeqCst) > 0);
    bystanders.check(&world);
}

#[test]
fn losing_nomads_leader_and_then_its_quorum_loses_nothing() {
    let mut world = World::with(Options { servers: 3, client: false, ..Options::default() }, |_, _| {});
    let urls: Vec<String> = world.nomad.agents.iter().map(|agent| agent.url.clone()).collect();
    world.apply("NomadConnection", "prod", json!({"address": urls[0], "fallbackAddresses": urls[1..]}));
    let submit = |world: &World, value: &str| {
        world.submit(&Job::idle("web").value(value), json!({"connectionRef": {"name": "prod"}}))
    };
    submit(&world, "1");
    world.wait("web", "Healthy");

    let leader = world.nomad.get("status/leader").as_str().unwrap().to_owned();
    let leader = (0..3).find(|index| leader.starts_with(&format!("127.0.0.{}:", index + 1))).unwrap();
    world.nomad.agents[leader].process.kill();
    submit(&world, "2");
    assert_eq!(world.wait("web", "Healthy")["status"]["jobVersion"], 1);

    world.nomad.agents[(leader + 1) % 3].process.kill();
    submit(&world, "3");
    world.wait("web", "NomadUnavailable");
    for index in [leader, (leader + 1) % 3] {
        world.nomad.restart(&format!("s{index}"));
    }
    assert_eq!(world.wait("web", "Healthy")["status"]["jobVersion"], 2);
}

/// A restarted API server has no history, so the operator's watches have expired as well.
#[test]
fn an_outage_of_kubernetes_stops_no_repair_and_hides_no_edit() {
    let world = World::in_namespace(Namespace::named(Cluster::start(), "apps"), Options::default(), |_, _| {});
    let bystanders = Bystanders::start(&world);
    let from_map = json!({"variablesFrom": [{"configMapRef": {"name": "values"}}]});
    world.config_map("values", json!({"v": "1"}));
    world.deploy(&Job::idle("web").with_variable(), from_map);
    world.deploy(&Job::idle("doomed"), json!({}));

    world.cluster.kube.restart(|| {
        world.nomad.edit_job("web", |job| job["Priority"] = json!(70));
        wait_until("the repair", || world.job("web")["Priority"] == 50);
        world.operator.process.signal("STOP");
    });
    world.cluster.kube.wait_for_crds();
    world.config_map("values", json!({"v": "2"}));
    world.begin_deletion("doomed");
    world.cluster.kube.restart(|| {});
    world.operator.process.signal("CONT");
    wait_until("the edit", || world.job("web")["TaskGroups"][0]["Tasks"][0]["Env"]["V"] == "2");
    world.wait_gone("doomed");
    bystanders.check(&world);
}

#[test]
fn changes_are_caught_after_a_dropped_stream_a_full_buffer_and_a_restore() {
    let world = World::with(Options { client: false, ..Options::default() }, |_, _| {});
    let priority = || world.job("web")["Priority"].clone();
    world.deploy(&Job::idle("web"), json!({}));
    world.run_by_hand(&Job::idle("noise"));
    output(world.nomad.cli().args(["operator", "snapshot", "save"]).arg(world.scratch("old.snap")));

    world.proxy.set_rule(|_| Action::Drop);
    world.proxy.cut();
    world.nomad.edit_job("web", |job| job["Priority"] = json!(70));
    for round in 0..120 {
        world.nomad.edit_job("noise", |job| job["Meta"] = json!({"round": round.to_string()}));
    }
    world.proxy.clear_rule();
    wait_until("the repair", || priority() == 50);

    world.deploy(&Job::idle("web").in_job("priority = 60"), json!({}));
    world.deploy(&Job::idle("later"), json!({}));
    output(world.nomad.cli().args(["operator", "snapshot", "restore"]).arg(world.scratch("old.snap")));
    wait_until("the revision to return", || priority() == 60 && world.nomad.find("job/later").is_some());
    world.wait("web", "Healthy");
    world.nomad.edit_job("web", |job| job["Priority"] = json!(70));
    wait_until("a repair after the restore", || priority() == 60);
}

#[test]
fn a_connection_that_hangs_holds_up_no_other_and_comes_back_without_a_stampede() {
    const AT_ONCE: usize = 4;
    let jobs = setting("HUNG_JOBS", 60);
    let world = World::with(Options { client: false, ..Options::default() }, |_, command| {
        _ = command.arg(format!("--concurrency={AT_ONCE}"))
    });
    let hung = Proxy::start(&world.nomad.url);
    let is_for_a_job =
        |request: &str| request.contains("/v1/job/") || request.contains("/v1/var/") || request.starts_with("POST");
    let calls = || hung.requests().iter().filter(|request| is_for_a_job(request)).count();
    hung.set_rule(move |request| if is_for_a_job(request) { Action::Hang } else { Action::Forward });
    world.apply("NomadConnection", "hung", json!({"address": hung.url}));
    for index in 0..jobs {
        world.submit(&Job::idle(&format!("j{index}")), json!({"connectionRef": {"name": "hung"}}));
    }
    wait_until("the lane to fill", || calls() >= AT_ONCE);
    world.deploy(&Job::idle("other"), json!({}));
    assert!(calls() < jobs, "the other job waited for all of them");

    // Holds each request for a moment, so that any which come together are seen together.
    let (open, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let peak = most.clone();
    hung.set_rule(move |request| {
        if is_for_a_job(request) {
            peak.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(5));
            open.fetch_sub(1, SeqCst);
        }
        Action::Forward
    });
    hung.cut();
    (0..jobs).for_each(|index| drop(world.wait(&format!("j{index}"), "Healthy")));
    assert!((1..=AT_ONCE).contains(&most.load(SeqCst)), "{most:?} requests at once");
}
