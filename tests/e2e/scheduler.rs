//! SchedulerConfig. The agents' config files say one worker, for every type of job.

use crate::support::*;

const KIND: &str = "SchedulerConfig";
const MAIN: &str = "SchedulerConfig/main";

fn config(world: &World) -> Value {
    world.nomad.get("operator/scheduler/configuration")["SchedulerConfig"].take()
}

/// The count and the sorted schedulers, or null while the server is down.
fn workers(nomad: &Nomad, server: usize) -> Value {
    let reply =
        nomad.call_at(&nomad.agents[server].url, Method::GET, "agent/schedulers/config", None).unwrap_or_default();
    let mut names: Vec<String> =
        items(&reply["enabled_schedulers"]).iter().map(|name| name.as_str().unwrap().to_owned()).collect();
    names.sort();
    json!([reply["num_schedulers"], names.join(" ")])
}

/// With the least policy that the docs give.
#[test]
fn a_field_that_the_spec_does_not_name_survives_a_repair_and_a_restore() {
    let world = World::with(Options { acl: true, ..SERVER_ONLY }, |nomad, command| {
        command
            .env("NOMAD_TOKEN", token_for(nomad, &documented_hcl("reference/scheduler"))["SecretID"].as_str().unwrap());
    });
    let spec = json!({"schedulerAlgorithm": "spread", "preemption": {"batch": true}, "workers": {"numSchedulers": 0}, "deletionPolicy": "Restore"});
    world.apply(KIND, "main", spec);
    world.wait(MAIN, "Synced");
    world.nomad.edit_scheduler(|config| {
        (config["PauseEvalBroker"], config["SchedulerAlgorithm"]) = (json!(true), json!("binpack"))
    });
    world.wait_event("DriftCorrected", "SchedulerAlgorithm");
    let state = || {
        let (config, workers) = (config(&world), workers(&world.nomad, 0));
        let preemption = &config["PreemptionConfig"];
        json!([
            config["SchedulerAlgorithm"],
            preemption["BatchSchedulerEnabled"],
            workers[0],
            config["PauseEvalBroker"],
            preemption["SystemSchedulerEnabled"]
        ])
    };
    assert_eq!(state(), json!(["spread", true, 0, true, true]));
    world.delete(MAIN);
    assert_eq!(state(), json!(["binpack", false, 1, true, true]));
}

#[test]
fn a_change_between_the_read_and_the_write_is_not_overwritten() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    let mut paused = config(&world);
    paused["PauseEvalBroker"] = json!(true);
    let pause = world
        .nomad
        .request(Method::PUT, &format!("{}/v1/operator/scheduler/configuration", world.nomad.url))
        .json(&paused);
    world.proxy.once("PUT /v1/operator/scheduler", move || {
        pause.send().unwrap().error_for_status().unwrap();
        proxy::Action::Forward
    });
    world.apply(KIND, "main", json!({"schedulerAlgorithm": "spread"}));
    world.wait(MAIN, "Synced");
    world.delete(MAIN);
    assert_eq!(
        json!([config(&world)["SchedulerAlgorithm"], config(&world)["PauseEvalBroker"]]),
        json!(["spread", true])
    );
}

#[test]
fn a_second_one_is_a_conflict_through_another_connection_too() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    world.apply(KIND, "main", json!({"schedulerAlgorithm": "spread"}));
    world.wait(MAIN, "Synced");
    world.apply("NomadConnection", "direct", json!({"address": world.nomad.url, "region": "global"}));
    world.apply(KIND, "second", json!({"connectionRef": {"name": "direct"}, "memoryOversubscriptionEnabled": true}));
    world.wait_saying("SchedulerConfig/second", "Conflict", MAIN);
    assert_eq!(config(&world)["MemoryOversubscriptionEnabled"], false);
    world.delete(MAIN);
    world.wait("SchedulerConfig/second", "Synced");
}

#[test]
fn nomads_bug_with_lists_is_got_round_and_a_crashing_list_is_refused() {
    let mut world = World::with(SERVER_ONLY, |_, _| {});
    let apply = |workers: Value| world.apply(KIND, "main", json!({"workers": workers}));
    // Each list is a prefix of its neighbour, which Nomad would ignore or panic on.
    for names in ["service sysbatch system", "service", "service system"] {
        apply(json!({"enabledSchedulers": names.split(' ').collect::<Vec<_>>()}));
        world.wait(MAIN, "Synced");
        assert_eq!(workers(&world.nomad, 0), json!([1, format!("_core {names}")]));
    }
    // The count is on its detour when the reply is lost.
    world.proxy.once("PUT /v1/agent/schedulers", || proxy::Action::DropReply);
    apply(json!({"enabledSchedulers": ["service"]}));
    world.wait(MAIN, "Synced");
    for (refused, part) in [
        (json!({"enabledSchedulers": ["service", "batch"]}), "crash server s0.global on its next reload"),
        (json!({"numSchedulers": 0, "servers": ["http://127.0.0.2:1"]}), "The token is sent nowhere else"),
        (json!({"numSchedulers": 100_000, "servers": [world.nomad.url]}), "number of CPUs"),
    ] {
        apply(refused);
        world.wait_saying(MAIN, "InvalidSpec", part);
        assert_eq!(workers(&world.nomad, 0), json!([1, "_core service"]));
    }

    apply(json!({"numSchedulers": 0}));
    world.wait(MAIN, "Synced");
    world.nomad.agents[0].process.signal("HUP");
    world.wait_event("DriftCorrected", "server s0.global");
    assert_eq!(workers(&world.nomad, 0)[0], 0);
    world.nomad.agents[0].process.assert_running();
}

#[test]
fn one_of_three_servers_is_restarted_and_gets_its_workers_back() {
    let mut world =
        World::with(Options { servers: 3, ..SERVER_ONLY }, |nomad, command| _ = command.env("NOMAD_ADDR", &nomad.url));
    let wanted = json!([1, "_core service system"]);
    world.apply(KIND, "main", json!({"workers": {"enabledSchedulers": ["service", "system"]}}));
    let servers = items(&world.wait(MAIN, "Synced")["status"]["servers"]);
    assert_eq!(
        servers.iter().map(|it| json!([it["name"], it["synced"]])).collect::<Value>(),
        json!([["s0", true], ["s1", true], ["s2", true]])
    );
    assert!(servers.iter().all(|it| it["workers"].is_object()), "{servers:?}");
    assert_eq!([0, 1, 2].map(|server| workers(&world.nomad, server)), [&wanted; 3].map(Value::clone));

    world.nomad.agent("s2").process.kill();
    world.wait_saying(MAIN, "NodesPending", "s2.global");
    world.nomad.restart("s2");
    wait_until("the workers", || workers(&world.nomad, 2) == wanted);
    world.wait(MAIN, "Synced");
}
