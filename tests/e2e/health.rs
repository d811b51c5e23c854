//! Ready means healthy, during the rollout and after it.

use crate::support::*;

fn set_gpu(world: &World) {
    world.nomad.post(&world.nomad.meta_path(), json!({"Meta": {"gpu": "true"}}));
}

#[test]
fn a_service_is_ready_only_once_its_current_version_is_healthy() {
    let world = World::new();
    let job = Job::service("web").count(2);
    let status = world.deploy(&job, json!({}))["status"].clone();
    assert_eq!(status["groups"], json!([{"name": "g", "desired": 2, "running": 2, "healthy": 2}]));
    assert_eq!(
        json!([status["jobId"], status["nomadNamespace"], status["type"], status["deployment"]["status"]]),
        json!(["web", "default", "service", "successful"])
    );

    for (job, version) in [(job.clone().value("2"), 1), (job.clone().value("3").in_update("max_parallel = 0"), 2)] {
        assert_eq!(world.deploy(&job, json!({}))["status"]["jobVersion"], version);
        let running = world
            .allocations("web")
            .into_iter()
            .filter(|it| it["ClientStatus"] == "running" && it["DesiredStatus"] == "run");
        assert_eq!(running.map(|it| it["JobVersion"].clone()).collect::<Vec<_>>(), [version, version]);
    }
    world.deploy(&job.count(0), json!({}));
    assert!(world.allocations("web").iter().all(|it| it["ClientStatus"] == "complete"));
}

#[test]
fn a_job_that_cannot_be_placed_says_why_and_runs_once_it_can() {
    let world = World::new();
    let jobs = [
        Job::service("service"),
        Job::service("system").kind("system"),
        Job::batch("batch"),
        Job::batch("sysbatch").kind("sysbatch"),
    ];
    for job in &jobs {
        world.submit(&job.clone().needs_gpu(), json!({}));
    }
    world.apply(
        "NomadJob",
        "huge",
        json!({"jobspec": Job::service("huge").hcl().replace("memory = 32", "memory = 900000")}),
    );
    for job in &jobs {
        world.wait_saying(&job.id, "PlacementBlocked", "no node has meta.gpu = true");
    }
    world.wait_saying("huge", "PlacementBlocked", "not enough memory on every node");
    set_gpu(&world);
    for (name, wanted) in [("service", "Healthy"), ("system", "Healthy"), ("batch", "Completed")] {
        world.wait(name, wanted);
    }
    // Nomad looks at a sysbatch job again only when it is asked to.
    world.nomad.post("job/sysbatch/evaluate", json!({"JobID": "sysbatch"}));
    world.wait("sysbatch", "Completed");
}

/// A second task keeps the allocation "running" all along.
#[test]
fn a_task_that_starts_crashing_after_the_rollout_takes_ready_away() {
    let world = World::new();
    let flag = world.scratch("crash");
    let steady =
        "task \"steady\" {\ndriver = \"raw_exec\"\nconfig {\ncommand = \"/bin/sleep\"\nargs = [\"3600\"]\n}\n}";
    let job = Job::service("web")
        .script(&format!("until [ -e {} ]; do sleep 0.1; done; exit 3", flag.display()))
        .restart("attempts = 1000\ninterval = \"24h\"\ndelay = \"1s\"")
        .in_group(steady);
    world.deploy(&job, json!({}));
    std::fs::write(&flag, "").unwrap();
    assert_contains(message(&world.wait_saying("web", "Degraded", "exited with code 3")), "task t ");
    std::fs::remove_file(&flag).unwrap();
    assert_eq!(world.wait("web", "Healthy")["status"]["jobVersion"], 0);
}

#[test]
fn a_system_job_is_not_ready_while_an_allocation_is_lost() {
    let mut world = World::new();
    world.nomad.add_client("second", "");
    assert_eq!(world.deploy(&Job::service("agent").kind("system"), json!({}))["status"]["groups"][0]["healthy"], 2);
    world.nomad.agent("second").process.kill();
    world.wait_saying("agent", "Degraded", "lost with node second");
    world.nomad.restart("second");
    assert_eq!(world.wait("agent", "Healthy")["status"]["groups"][0]["healthy"], 2);
}

#[test]
fn a_revision_that_takes_too_long_is_stalled_and_still_recovers() {
    let world = World::new();
    world.submit(&Job::service("web").needs_gpu(), json!({"timeout": "1s"}));
    world.wait_saying("web", "Timeout", "meta.gpu");
    set_gpu(&world);
    assert_eq!(world.wait("web", "Healthy")["status"]["jobVersion"], 0);
}

#[test]
fn a_slow_crash_loop_is_degraded_until_the_task_has_stayed_up() {
    let world = World::new();
    let (starts, fixed) = (|id: &str| world.runs(id), world.scratch("fixed"));
    let looping = |id: &str| {
        let (starts, fixed) = (world.scratch(id), fixed.display());
        Job::service(id).script(&format!(
            "echo >> {0}; [ -e {fixed} ] && echo >> {0}-up && exec sleep 3600; sleep 5; exit 3",
            starts.display()
        ))
    };
    let reschedule = "reschedule {\ndelay = \"5s\"\ndelay_function = \"constant\"\nunlimited = true\n}";
    let jobs = [
        looping("restarted").restart("attempts = 1000\ninterval = \"24h\"\ndelay = \"1s\""),
        looping("replaced").in_group(reschedule),
    ];
    jobs.iter().for_each(|job| world.submit(job, json!({})));
    wait_until("three starts", || jobs.iter().all(|job| starts(&job.id) >= 3));
    std::fs::write(&fixed, "").unwrap();
    for job in &jobs {
        wait_until("the run that lasts", || starts(&format!("{}-up", job.id)) == 1);
        world.reconcile(&job.id);
        world.wait(&job.id, "Healthy");
        assert_eq!(world.reasons_since(&job.id, "Degraded"), ["Degraded", "Healthy"], "{}", job.id);
    }
}

#[test]
fn a_batch_run_is_judged_from_its_tasks() {
    let world = World::new();
    let task = |name: &str, more: &str, script: &str| {
        format!(
            "task {name:?} {{\ndriver = \"raw_exec\"\n{more}\nconfig {{\ncommand = \"/bin/sh\"\nargs = [\"-c\", {script:?}]\n}}\n}}"
        )
    };
    let hook = |hook: &str, sidecar: bool| format!("lifecycle {{\nhook = {hook:?}\nsidecar = {sidecar}\n}}");
    let helped = Job::batch("helped")
        .in_group(&task("before", &hook("prestart", false), "true"))
        .in_group(&task("beside", &hook("prestart", true), "exec sleep 3600"))
        .in_group(&task("after", &hook("poststop", false), "true"));
    let led = Job::batch("led").in_task("leader = true").in_group(&task("follower", "", "exec sleep 3600"));

    // Nomad 2.0.3 ends a run for `max_run_duration` so. No such Nomad can be fetched for the tests.
    let timed_out = |all: &mut Value| {
        for allocation in all.as_array_mut().unwrap().iter_mut().filter(|it| it["ClientStatus"] == "complete") {
            allocation["ClientDescription"] = json!("allocation exceeded max_run_duration");
            allocation["TaskStates"]["t"]["Events"] = json!([{"Type": "Started"}, {"Type": "Killing"}, {"Type": "Terminated", "ExitCode": 0}, {"Type": "Killed"}]);
        }
    };
    world.proxy.set_rule(move |request| match request.starts_with("GET /v1/job/slow/allocations") {
        true => proxy::Action::Edit(timed_out),
        false => proxy::Action::Forward,
    });
    [helped, led, Job::batch("slow")].iter().for_each(|job| world.submit(job, json!({})));
    world.submit(&Job::idle("app"), json!({"dependsOn": [{"name": "slow"}]}));
    ["helped", "led"].iter().for_each(|id| drop(world.wait(id, "Completed")));
    world.wait_saying("slow", "JobFailed", "max_run_duration");
    assert_eq!(reason(&world.reconcile("app")), "DependencyNotReady");
}

#[test]
fn a_system_job_tells_a_node_that_joins_from_an_allocation_that_nomad_does_not_replace() {
    let mut world = World::new();
    world.deploy(&Job::service("agent").kind("system"), json!({}));
    let allocation = world.allocations("agent")[0]["ID"].take();
    world.nomad.post(&format!("allocation/{}/stop", allocation.as_str().unwrap()), json!({}));
    assert_contains(message(&world.wait_saying("agent", "Degraded", "0 of 1")), "`nomad job eval`");
    world.nomad.post("job/agent/evaluate", json!({"JobID": "agent"}));
    world.wait("agent", "Healthy");
    world.nomad.add_client("second", "");
    world.wait_saying("agent", "Healthy", "2 of 2");
    let expected = ["Degraded", "Deploying", "Healthy", "Deploying", "Healthy"];
    assert_eq!(world.reasons_since("agent", "Degraded"), expected);
    assert!(!world.reasons_since("agent", "Healthy").contains(&"PlacementBlocked".to_owned()));
}
