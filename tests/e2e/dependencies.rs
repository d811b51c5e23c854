//! `dependsOn`.

use crate::support::*;

fn after(name: &str) -> Value {
    json!({"dependsOn": [{"name": name}]})
}

#[test]
fn an_application_waits_for_the_migration_of_the_same_change() {
    let world = World::new();
    let gate = |image: &str| std::fs::write(world.scratch(&format!("gate-{image}")), "").unwrap();
    let image = || world.job("app")["TaskGroups"][0]["Tasks"][0]["Env"]["V"].clone();
    let sources = json!([{"configMapRef": {"name": "release"}}]);
    let migration = Job::batch("migrate")
        .with_variable()
        .script(&format!("until [ -e {}-$V ]; do sleep 0.1; done", world.scratch("gate").display()));
    world.config_map("release", json!({"v": "1"}));
    world.submit(
        &Job::idle("app").with_variable(),
        json!({"dependsOn": [{"name": "migrate"}], "variablesFrom": sources}),
    );
    world.wait_saying("app", "DependencyNotReady", "does not exist");
    world.submit(&migration, json!({"variablesFrom": sources}));
    world.wait_saying("app", "DependencyNotReady", "Running");
    assert_eq!(world.nomad.find("job/app"), None);
    gate("1");
    world.wait("app", "Healthy");

    for (old, new) in [("1", "2"), ("2", "3"), ("3", "4")] {
        world.config_map("release", json!({"v": new}));
        world.wait_saying("app", "DependencyNotReady", "Running");
        assert_eq!(image(), old);
        gate(new);
        world.wait("app", "Healthy");
        assert_eq!(image(), new);
    }
}

#[test]
fn drift_is_repaired_while_a_dependency_is_not_ready() {
    let world = World::new();
    world.deploy(&Job::idle("db"), json!({}));
    world.deploy(&Job::idle("app"), after("db"));
    world.set("db", json!({"jobspec": "broken"}));
    world.wait("db", "InvalidSpec");
    world.nomad.edit_job("app", |job| job["Priority"] = json!(70));
    world.wait_event("DriftCorrected", "Priority");
    world.wait("app", "Healthy");
}

#[test]
fn a_cycle_or_an_unknown_kind_is_named() {
    let world = World::new();
    for (name, next) in [("a", "b"), ("b", "c"), ("c", "a")] {
        world.submit(&Job::idle(name), after(next));
    }
    world.wait_saying("a", "DependencyCycle", "a -> b -> c -> a");
    world.wait_saying("b", "DependencyCycle", "b -> c -> a -> b");
    world.set("c", json!({"dependsOn": [{"kind": "Deployment", "name": "x"}]}));
    world.wait_saying("c", "InvalidSpec", "\"Deployment\"");
    world.wait("a", "DependencyNotReady");
    world.apply("NomadConnection", "x", json!({"address": world.proxy.url}));
    world.set("c", json!({"dependsOn": [{"kind": "NomadConnection", "name": "x"}]}));
    world.wait("a", "Healthy");
}
