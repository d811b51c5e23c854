//! NomadNodeMeta.

use crate::support::proxy::Action;
use crate::support::*;

const KIND: &str = "NomadNodeMeta";
const RACKS: &str = "NomadNodeMeta/racks";
const FROM_FILE: &str = "meta {\nrack = \"file\"\nlegacy = \"yes\"\n}";

fn serverless() -> World {
    World::with(Options { client: false, ..Options::default() }, |_, _| {})
}

fn meta(world: &World, node: &str, keys: &[&str]) -> Value {
    let all = &world.nomad.get(&format!("client/metadata?node_id={node}"))["Meta"];
    keys.iter().map(|key| all[key].clone()).collect()
}

fn set(world: &World, node: &str, meta: Value) {
    world.nomad.post(&format!("client/metadata?node_id={node}"), json!({"Meta": meta}));
}

#[test]
fn a_first_write_that_has_had_to_wait_is_not_taken_for_drift() {
    let mut world = serverless();
    let node = world.nomad.add_client("a", "");
    world.proxy.set_rule(|it| if it.contains("/client/metadata") { Action::Drop } else { Action::Forward });
    world.apply(KIND, "racks", json!({"selector": {"all": true}, "meta": {"rack": "r1"}, "driftPolicy": "Warn"}));
    world.wait(RACKS, "NodesPending");
    world.proxy.clear_rule();
    world.wait(RACKS, "Synced");
    assert_eq!(meta(&world, &node, &["rack"]), json!(["r1"]));
}

/// With the least policy that the docs give.
#[test]
fn keys_are_set_and_hidden_and_the_config_files_values_come_back() {
    let mut world = World::with(Options { acl: true, client: false, ..Options::default() }, |nomad, command| {
        command
            .env("NOMAD_TOKEN", token_for(nomad, &documented_hcl("reference/node-meta"))["SecretID"].as_str().unwrap());
    });
    let node = world.nomad.add_client("a", FROM_FILE);
    let keys = |world: &World| meta(world, &node, &["rack", "legacy", "feature.gpu", "theirs"]);
    set(&world, &node, json!({"theirs": "x"}));
    world.apply(
        KIND,
        "racks",
        json!({"selector": {"names": ["a"]}, "meta": {"rack": "r1", "feature.gpu": "true"}, "unset": ["legacy"]}),
    );
    let status = &world.wait(RACKS, "Synced")["status"];
    assert_eq!(
        json!([status["matchedNodes"], status["syncedNodes"], keys(&world)]),
        json!([1, 1, ["r1", null, "true", "x"]])
    );
    assert_eq!(world.nomad.get(&format!("node/{node}"))["Meta"]["rack"], "r1");

    // Removed from the spec while the operator is down.
    world.operator.process.kill();
    world.set(RACKS, json!({"meta": {"feature.gpu": null}}));
    world.operator.restart();
    world.wait(RACKS, "Synced");
    assert_eq!(keys(&world), json!(["r1", null, null, "x"]));

    world.delete(RACKS);
    assert_eq!((keys(&world), world.claims()), (json!(["file", "yes", null, "x"]), vec![]));
}

#[test]
fn a_node_that_joins_is_labelled_and_unblocks_a_job() {
    let mut world = serverless();
    world.nomad.add_client("small", "");
    world.submit(&Job::service("train").needs_gpu(), json!({}));
    world.wait_saying("train", "PlacementBlocked", "meta.gpu");
    world.apply(
        KIND,
        "racks",
        json!({"selector": {"nodeClasses": ["big\" or Name != \"x", "big"]}, "meta": {"gpu": "true"}}),
    );
    world.wait_saying(RACKS, "Synced", "matches no node");
    world.nomad.add_client("large", "node_class = \"big\"");
    world.wait("train", "Healthy");
    world.wait_saying(RACKS, "Synced", "1 of 1");
    assert_eq!(world.allocations("train")[0]["NodeName"], "large");
}

#[test]
fn a_node_follows_the_filter_and_one_on_its_own_key_does_not_flap() {
    let mut world = serverless();
    let node = world.nomad.add_client("a", FROM_FILE);
    world.apply(KIND, "racks", json!({"selector": {"filter": "Meta.tier = \"gold\""}, "meta": {"rack": "r1"}}));
    world.wait_saying(RACKS, "InvalidSpec", "spec.selector.filter");
    world.set(RACKS, json!({"selector": {"filter": "Meta.tier == \"gold\""}}));
    world.wait_saying(RACKS, "Synced", "matches no node");
    for (tier, rack) in [("gold", "r1"), ("silver", "file")] {
        set(&world, &node, json!({"tier": tier}));
        wait_until("the node to follow", || meta(&world, &node, &["rack"]) == json!([rack]));
    }

    world.set(RACKS, json!({"selector": {"filter": "Meta.rack != \"r2\""}, "meta": {"rack": "r2"}}));
    world.wait_saying(RACKS, "Synced", "1 of 1");
    world.assert_no_writes(|| {
        assert_contains(message(&world.reconcile(RACKS)), "1 of 1");
    });
    assert_eq!(meta(&world, &node, &["rack"]), json!(["r2"]));
}

#[test]
fn a_down_node_is_listed_and_a_deletion_waits_for_it() {
    let mut world = serverless();
    let [up, down, forgotten] = ["up", "down", "forgotten"].map(|name| world.nomad.add_client(name, FROM_FILE));
    world.apply(KIND, "racks", json!({"selector": {"all": true}, "meta": {"rack": "r1"}}));
    world.wait_saying(RACKS, "Synced", "3 of 3");
    for name in ["down", "forgotten"] {
        world.nomad.agent(name).process.kill();
    }
    let pending = json!([{"name": "down", "reason": "down"}, {"name": "forgotten", "reason": "down"}]);
    assert_eq!(
        reason(&world.wait_for(RACKS, "the down nodes", |it| it["status"]["pendingNodes"] == pending)),
        "Synced"
    );

    world.begin_deletion(RACKS);
    world.wait_saying(RACKS, "Deleting", "down (down); forgotten (down)");
    assert_eq!(meta(&world, &up, &["rack"]), json!(["file"]));
    world.nomad.post(&format!("node/{forgotten}/purge"), json!({}));
    world.nomad.restart("down");
    world.wait_gone(RACKS);
    assert_eq!((meta(&world, &down, &["rack"]), world.claims()), (json!(["file"]), vec![]));
}

#[test]
fn a_node_that_hangs_holds_up_no_other_and_at_rest_none_is_called() {
    let mut world = World::with(Options { client: false, ..Options::default() }, |_, command| {
        _ = command.arg("--resync-interval=50ms")
    });
    let [slow, quick] = ["slow", "quick"].map(|name| world.nomad.add_client(name, ""));
    world.proxy.set_rule(move |request| if request.contains(&slow) { Action::Hang } else { Action::Forward });
    world.apply(KIND, "racks", json!({"selector": {"all": true}, "meta": {"rack": "r1"}}));
    world.wait_saying(RACKS, "NodesPending", "node slow cannot be reached");
    assert_eq!(meta(&world, &quick, &["rack"]), json!(["r1"]));
    world.proxy.clear_rule();
    world.wait_saying(RACKS, "Synced", "2 of 2");

    let per_node =
        |request: &&String| ["/client/metadata", "/v1/node/", "/v1/var/"].iter().any(|path| request.contains(path));
    world.wait_for_rest(|| world.proxy.requests().iter().filter(per_node).count());
}

#[test]
fn two_resources_share_a_key_and_a_rebuilt_one_takes_its_keys_over() {
    let mut world = serverless();
    let node = world.nomad.add_client("a", FROM_FILE);
    let spec = json!({"selector": {"all": true}, "meta": {"rack": "r1"}});
    world.apply(KIND, "racks", spec.clone());
    world.wait(RACKS, "Synced");
    world.apply(KIND, "other", spec.clone());
    world.wait("NomadNodeMeta/other", "Synced");
    world.delete("NomadNodeMeta/other");
    assert_eq!(meta(&world, &node, &["rack"]), json!(["r1"]));

    world.operator.process.kill();
    world.lose(RACKS);
    world.apply(KIND, "racks", json!({"selector": {"all": true}, "meta": {"zone": "z"}, "deletionPolicy": "Orphan"}));
    world.operator.restart();
    world.wait(RACKS, "Synced");
    world.delete(RACKS);
    assert_eq!((meta(&world, &node, &["rack", "zone"]), world.claims()), (json!(["file", "z"]), vec![]));
}

#[test]
fn the_api_server_refuses_a_bad_key_or_an_empty_selector() {
    let namespace = Namespace::new();
    let all = json!({"all": true});
    let apply = |spec| namespace.try_apply(json!({"kind": KIND, "metadata": {"name": "x"}, "spec": spec}));
    for key in ["1a", "a.1", "a/b", "a:b", "a..b", "-a", ""] {
        assert_contains(apply(json!({"selector": all, "meta": {key: "v"}})).unwrap_err(), "a key must be");
        assert_contains(apply(json!({"selector": all, "unset": [key]})).unwrap_err(), "spec.unset");
    }
    for (spec, expected) in [
        (json!({"selector": {}}), "the selector is empty"),
        (json!({"selector": {"all": false}}), "the selector is empty"),
        (json!({"selector": {"names": []}}), "spec.selector.names"),
        (json!({"selector": {"filter": " "}}), "spec.selector.filter"),
        (json!({"selector": all, "meta": {"gpu": true}}), "meta.gpu"),
        (json!({"selector": all, "meta": {"a": "1"}, "unset": ["a"]}), "both meta and unset"),
    ] {
        assert_contains(apply(spec).unwrap_err(), expected);
    }
    apply(json!({"selector": all, "meta": {"a-b.c_d": "", "_é": "v"}})).unwrap();
}

#[test]
fn a_resource_displaced_from_another_cluster_touches_no_node() {
    let mut first = serverless();
    let old = first.nomad.add_client("old", FROM_FILE);
    let spec = json!({"selector": {"all": true}, "meta": {"rack": "r1"}});
    first.apply(KIND, "racks", spec.clone());
    first.wait(RACKS, "Synced");
    let second = Namespace::named(Cluster::start(), &first.name);
    let _operator = second.operator(|command| _ = command.env("NOMAD_ADDR", &first.nomad.url));
    second.apply(KIND, "racks", spec);
    first.wait_saying(RACKS, "Conflict", "has taken over");

    let writes = first.proxy.writes();
    let new = first.nomad.add_client("new", FROM_FILE);
    second.wait_saying(RACKS, "Synced", "2 of 2");
    first.reconcile(RACKS);
    first.delete(RACKS);
    assert_eq!(
        (first.proxy.writes(), [old, new].map(|node| meta(&first, &node, &["rack"]))),
        (writes, [json!(["r1"]), json!(["r1"])])
    );
}
