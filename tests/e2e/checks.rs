//! Service checks are followed after the rollout, within a budget.

use std::time::Instant;

use crate::support::proxy::{Action, Proxy};
use crate::support::*;

/// Stands in for the application that a check asks.
pub struct Application(Proxy);

impl Application {
    pub fn start() -> Self {
        let application = Self(Proxy::start("http://127.0.0.1:1"));
        application.fail("/none");
        application
    }

    /// Every other path passes.
    pub fn fail(&self, path: &'static str) {
        self.0.set_rule(move |request| {
            Action::Reply(if request.ends_with(path) { 500 } else { 200 }, "text/plain", "OUTPUT")
        });
    }

    /// Gives the job the health checks `alive` and `deep`, and the readiness check `ready`.
    pub fn checked(&self, job: Job) -> Job {
        let check = |name: &str, more: &str| {
            format!(
                "check {{\nname = {name:?}\ntype = \"http\"\npath = \"/{name}\"\ninterval = \"1s\"\ntimeout = \"1s\"\n{more}\n}}\n"
            )
        };
        let checks = check("alive", "") + &check("deep", "") + &check("ready", "on_update = \"ignore\"");
        let port = self.0.url.rsplit(':').next().unwrap();
        job.in_group(&format!("network {{\nport \"http\" {{\nstatic = {port}\n}}\n}}"))
            .in_group(&format!("service {{\nprovider = \"nomad\"\nname = \"web\"\nport = \"http\"\n{checks}}}"))
    }
}

fn polls(world: &World) -> usize {
    world.proxy.requests().iter().filter(|request| request.contains("/checks")).count()
}

fn wait_for_polls(world: &World, count: usize) {
    let before = polls(world);
    wait_until("the checks to be read", || polls(world) >= before + count);
}

#[test]
fn a_check_that_starts_failing_makes_the_job_degraded_until_it_is_read_as_passing() {
    let (mut world, application) = (World::new(), Application::start());
    world.deploy(&application.checked(Job::service("web")), json!({"health": {"checkInterval": "500ms"}}));
    application.fail("/ready");
    wait_for_polls(&world, 6);
    assert_eq!(world.reasons_since("web", "Healthy"), ["Healthy"]);

    application.fail("/deep");
    let degraded = world.wait_saying("web", "Degraded", "fails the check \"deep\"");
    assert_eq!(degraded["status"]["lastFailure"]["allocation"], world.allocations("web")[0]["ID"]);
    world.wait_event("Degraded", "\"deep\"");

    // Neither a restart nor a check that cannot be read says that it has recovered.
    world.proxy.set_rule(|request| if request.contains("/checks") { Action::Drop } else { Action::Forward });
    application.fail("/none");
    world.operator.restart();
    wait_for_polls(&world, 3);
    assert_eq!(world.reasons_since("web", "Degraded"), ["Degraded"]);
    world.proxy.clear_rule();
    world.wait("web", "Healthy");

    application.fail("/alive");
    world.wait_saying("web", "Degraded", "\"alive\"");
    world.set("web", json!({"health": {"checkInterval": "0s"}}));
    world.wait("web", "Healthy");
    assert_eq!(world.registers(), 1);
    assert!(!world.everything_said().contains("OUTPUT"));
}

#[test]
fn many_allocations_get_a_longer_interval_and_a_deleted_job_none() {
    let world = World::new();
    let check = "check {\ntype = \"tcp\"\ninterval = \"1s\"\ntimeout = \"1s\"\n}";
    let job = |id: &str, count| {
        Job::service(id)
            .count(count)
            .in_update("max_parallel = 0")
            .in_group("network {\nport \"p\" {}\n}")
            .in_group(&format!("service {{\nprovider = \"nomad\"\nname = \"web\"\nport = \"p\"\n{check}\n}}"))
    };
    let started = Instant::now();
    for job in [job("many", 4), job("one", 1)] {
        world.submit(&job, json!({"health": {"checkInterval": "1ms"}}));
    }
    world.wait_saying("many", "Degraded", "the check of service \"web\"");
    wait_for_polls(&world, 40);
    assert!(polls(&world) as f64 <= 10.0 * started.elapsed().as_secs_f64() + 1.0);

    let gone = world.allocations("many")[0]["ID"].as_str().unwrap().to_owned();
    let polls_of_gone = || world.proxy.requests().iter().filter(|request| request.contains(&gone)).count();
    world.set("many", json!({"deletionPolicy": "Orphan"}));
    world.delete("many");
    wait_for_polls(&world, 5);
    let before = polls_of_gone();
    wait_for_polls(&world, 10);
    assert!(before > 0 && polls_of_gone() == before);
}

#[test]
fn an_allocation_is_not_healthy_until_its_checks_have_passed_since_its_start() {
    let (world, application) = (World::new(), Application::start());
    let job = application.checked(Job::service("web").in_update("health_check = \"task_states\""));
    application.fail("/deep");
    world.submit(&job, json!({"health": {"checkInterval": "3s"}}));
    world.wait_saying("web", "Degraded", "\"deep\"");

    let first = world.allocations("web")[0]["ID"].as_str().unwrap().to_owned();
    world.nomad.post(&format!("client/allocation/{first}/restart"), json!({}));
    wait_until("the restart", || world.allocations("web")[0]["TaskStates"]["t"]["Restarts"] == 1);
    wait_for_polls(&world, 3);
    world.nomad.post(&format!("allocation/{first}/stop"), json!({}));
    world.wait_for("web", "the replacement to fail", |it| {
        reason(it) == "Degraded" && message(it).contains("deep") && !message(it).contains(&first[..8])
    });
    assert!(world.history_of("web").iter().all(|it| condition(it, "Ready")["status"] != "True"));
    application.fail("/none");
    world.wait("web", "Healthy");
}

#[test]
fn health_is_followed_while_a_change_is_held_back() {
    let (world, application) = (World::new(), Application::start());
    let (job, health) = (application.checked(Job::service("web")), json!({"checkInterval": "500ms"}));
    world.deploy(&job, json!({"health": health}));
    world.submit(&job.clone().value("2"), json!({"health": health, "suspend": true}));
    world.wait("web", "Suspended");
    application.fail("/deep");
    let held = world.wait_saying("web", "Suspended", "fails the check \"deep\"");
    assert_eq!(held["status"]["groups"][0]["healthy"], 0);
    world.submit(&job, json!({"health": health}));
    world.wait("web", "Degraded");
    assert_eq!(world.reasons_since("web", "Suspended"), ["Suspended", "Degraded"]);
}
