//! Adoption, conflicts and moves.

use crate::support::*;

fn run_and_settle(world: &World, job: &Job) -> Value {
    world.run_by_hand(job);
    wait_until("the deployment", || world.nomad.get(&format!("job/{}/deployment", job.id))["Status"] == "successful");
    world.footprint(&job.id)
}

#[test]
fn an_identical_job_is_adopted_without_a_write_to_it() {
    let world = World::new();
    for job in
        [Job::service("plain"), Job::service("scaled").scaling(1, 5), Job::service("random").expression("uuidv4()")]
    {
        let before = run_and_settle(&world, &job);
        world.deploy(&job, json!({}));
        assert_eq!(world.footprint(&job.id), before);
        world.wait_event("Adopted", &job.id);
    }
    assert_eq!((world.registers(), world.claims().len()), (0, 3));
}

#[test]
fn a_job_that_differs_is_not_owned_until_the_policy_says_always() {
    let world = World::new();
    let before = run_and_settle(&world, &Job::service("web"));
    world.assert_no_writes(|| {
        world.submit(&Job::service("web").value("2"), json!({}));
        assert_eq!(world.wait("web", "NotOwned")["status"]["plan"]["changes"], json!(["group g, task t: Env[V]"]));
        world.submit(&Job::service("web"), json!({"adoptionPolicy": "Never", "deletionPolicy": "Purge"}));
        world.wait_saying("web", "NotOwned", "Never");
        world.delete("web");
    });
    assert_eq!(world.footprint("web"), before);
    world.deploy(&Job::service("web").value("2"), json!({"adoptionPolicy": "Always"}));
    assert_eq!(world.job("web")["Version"], 1);
}

#[test]
fn a_second_resource_for_a_job_is_a_conflict_until_the_first_lets_go() {
    let world = World::new();
    let job = Job::service("api");
    world.deploy(&job, json!({"deletionPolicy": "Orphan"}));
    let before = world.footprint("api");
    let rival = || {
        world.apply("NomadJob", "rival", json!({"jobspec": job.hcl(), "adoptionPolicy": "Always"}));
        world.wait_saying("rival", "Conflict", &format!("default/{}/NomadJob/api", world.name));
    };
    world.assert_no_writes(|| {
        rival();
        world.delete("rival");
        rival();
    });
    world.delete("api");
    world.wait("rival", "Healthy");
    assert_eq!(world.footprint("api"), before);
}

#[test]
fn of_many_resources_created_at_once_exactly_one_gets_the_job() {
    let mut world = World::new();
    world.operator.process.kill();
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        world.apply(
            "NomadJob",
            name,
            json!({"jobspec": Job::idle("api").value(name).hcl(), "adoptionPolicy": "Always"}),
        );
    }
    world.operator.restart();
    let mut reasons = names.map(|name| {
        reason(&world.wait_for(name, "a verdict", |it| matches!(reason(it), "Healthy" | "Conflict"))).to_owned()
    });
    reasons.sort();
    assert_eq!(reasons, ["Conflict", "Conflict", "Conflict", "Conflict", "Conflict", "Healthy"]);
    assert_eq!(world.registers(), 1);
}

#[test]
fn moving_to_a_second_kubernetes_cluster_never_touches_the_job() {
    let first = World::new();
    let job = Job::service("web");
    first.deploy(&job, json!({}));
    let before = first.footprint("web");

    let second = Namespace::named(Cluster::start(), &first.name);
    let _operator = second.operator(|command| _ = command.env("NOMAD_ADDR", &first.proxy.url));
    second.apply("NomadJob", "web", json!({"jobspec": job.hcl()}));
    second.wait("web", "Healthy");
    first.wait_saying("web", "Conflict", "has taken over");
    first.assert_no_writes(|| first.delete("web"));
    assert_eq!(reason(&second.reconcile("web")), "Healthy");
    assert_eq!((first.footprint("web"), first.registers()), (before, 1));
}

#[test]
fn a_renamed_resource_takes_the_job_over() {
    let world = World::new();
    let job = Job::service("web");
    let revision = world.deploy(&job, json!({}))["status"]["revision"].clone();
    let before = world.footprint("web");
    world.apply("NomadJob", "renamed", json!({"jobspec": job.hcl(), "takeOverFrom": {"name": "someone-else"}}));
    world.wait("renamed", "Conflict");
    world.set("renamed", json!({"takeOverFrom": {"name": "web"}}));
    assert_eq!(world.wait("renamed", "Healthy")["status"]["revision"], revision);
    world.wait("web", "Conflict");
    world.delete("web");
    assert_eq!(reason(&world.reconcile("renamed")), "Healthy");
    assert_eq!(world.footprint("web"), before);
}

#[test]
fn a_claim_of_a_newer_format_is_left_alone() {
    let world = World::new();
    world.deploy(&Job::idle("web"), json!({}));
    let path = format!("var/{}", world.claims()[0]["Path"].as_str().unwrap());
    world.assert_no_writes(|| {
        world.nomad.call(Method::PUT, &path, Some(&json!({"Items": {"format": "2", "claim": "{}"}}))).unwrap();
        world.wait_saying("web", "Conflict", "newer operator");
    });
}

#[test]
fn a_rename_in_one_commit_waits_for_the_successor() {
    let world = World::new();
    let job = Job::service("web");
    world.deploy(&job, json!({}));
    let before = world.footprint("web");
    world.apply(
        "NomadJob",
        "renamed",
        json!({"jobspecFrom": {"configMapKeyRef": {"name": "late", "key": "k"}}, "takeOverFrom": {"name": "web"}}),
    );
    world.begin_deletion("web");
    world.wait_saying("web", "Deleting", "renamed");
    world.config_map("late", json!({"k": job.hcl()}));
    world.wait_gone("web");
    world.wait("renamed", "Healthy");
    assert_eq!(world.footprint("web"), before);
}

#[test]
fn a_create_that_never_landed_gives_no_right_to_someone_elses_job() {
    let mut world = World::new();
    let killed = world.kill_at("POST /v1/jobs?", proxy::Action::Drop);
    world.submit(&Job::idle("web"), json!({}));
    killed.recv().unwrap();
    world.run_by_hand(&Job::idle("web").value("theirs"));
    world.operator.restart();
    world.wait("web", "NotOwned");
    world.submit(&Job::idle("web").value("2"), json!({}));
    world.wait("web", "NotOwned");
    world.delete("web");
    assert_eq!((&world.job("web")["Version"], world.claims()), (&json!(0), vec![]));
}
