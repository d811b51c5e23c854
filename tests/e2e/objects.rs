//! NomadNamespace, NomadNodePool, NomadVariable and NomadACLPolicy, beyond the conformance suite.

use crate::support::proxy::Action;
use crate::support::*;

const WITH_ACL: Options = Options { acl: true, ..SERVER_ONLY };
const MARKER: &str = "MARKER4711";

fn items_at(world: &World, path: &str) -> Value {
    world.nomad.find(&format!("var/{path}")).unwrap_or_default()["Items"].take()
}

#[test]
fn a_folder_converges_in_any_order_and_so_does_deleting_it() {
    let world = World::managed(SERVER_ONLY);
    for (round, order) in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]].into_iter().enumerate() {
        let name = &format!("team{round}");
        let job = Job::idle("web").in_job(&format!("node_pool = {name:?}"));
        let folder = [
            ("NomadNamespace", json!({"deletionPolicy": "Delete"})),
            ("NomadNodePool", json!({"deletionPolicy": "Delete"})),
            ("NomadVariable", json!({"nomadNamespace": name, "items": {"k": "v"}})),
            ("NomadJob", json!({"nomadNamespace": name, "jobspec": job.hcl()})),
        ];
        let resources = order.map(|position| format!("{}/{name}", folder[position].0));
        for (position, resource) in order.into_iter().zip(&resources) {
            world.apply(folder[position].0, name, folder[position].1.clone());
            world.reconcile(resource);
        }
        resources
            .iter()
            .for_each(|it| drop(world.wait_for(it, "Ready", |it| condition(it, "Ready")["status"] == "True")));
        resources.iter().for_each(|resource| world.begin_deletion(resource));
        resources.iter().for_each(|resource| world.wait_gone(resource));
        assert_eq!(
            [world.nomad.find(&format!("namespace/{name}")), world.nomad.find(&format!("node/pool/{name}"))],
            [None, None]
        );
        assert_eq!(world.nomad.get("vars?namespace=*"), json!([]));
    }
}

#[test]
fn a_namespace_that_holds_something_is_not_deleted_and_nothing_cascades() {
    let world = World::managed(SERVER_ONLY);
    world.apply("NomadNamespace", "team", json!({"deletionPolicy": "Delete"}));
    world.wait("NomadNamespace/team", "Synced");
    world.nomad.post("var/app/db?namespace=team", json!({"Items": {"k": "v"}}));
    world.deploy(&Job::idle("web"), json!({"nomadNamespace": "team", "deletionPolicy": "Orphan"}));
    world.delete("web");

    world.assert_no_writes(|| {
        world.begin_deletion("NomadNamespace/team");
        world.wait_saying("NomadNamespace/team", "DeletionBlocked", "holds job web; variable app/db");
        world.nomad.delete("job/web?namespace=team");
        world.wait_saying("NomadNamespace/team", "DeletionBlocked", "holds variable app/db");
    });
    // The orphan's claim is all that is left then.
    world.nomad.delete("var/app/db?namespace=team");
    world.wait_gone("NomadNamespace/team");
    assert_eq!((world.nomad.find("namespace/team"), world.claims()), (None, vec![]));
}

#[test]
fn what_exists_is_adopted_only_as_the_policy_says_and_keeps_its_other_fields() {
    let world = World::managed(WITH_ACL);
    let rules = "node { policy = \"read\" }";
    world.nomad.post("node/pool/gpu", json!({"Name": "gpu", "Meta": {}, "NodeIdentityTTL": "1h"}));
    world.nomad.post(
        "namespace/Team",
        json!({"Name": "Team", "Capabilities": {"EnabledTaskDrivers": ["b", "a"], "DisabledTaskDrivers": []}}),
    );
    world.nomad.post(
        "acl/policy/web",
        json!({"Name": "web", "Rules": rules, "JobACL": {"Namespace": "default", "JobID": "web"}}),
    );
    let paths = ["node/pool/gpu", "namespace/Team", "acl/policy/web"];
    let before = paths.map(|path| world.nomad.get(path));

    world.try_apply(json!({"kind": "NomadNodePool", "metadata": {"name": "gpu"}})).unwrap();
    world.apply("NomadNamespace", "team", json!({"name": "Team", "capabilities": {"enabledTaskDrivers": ["a", "b"]}}));
    world.apply("NomadACLPolicy", "web", json!({"rules": "", "jobACL": {"jobID": "web"}}));
    let refused = world.wait("NomadACLPolicy/web", "NotOwned");
    assert_eq!(refused["status"]["plan"]["changes"], json!(["Rules"]));
    world.delete("NomadACLPolicy/web");
    world.apply("NomadACLPolicy", "web", json!({"rules": format!("\u{feff}{rules}\r\n"), "jobACL": {"jobID": "web"}}));
    for resource in ["NomadNodePool/gpu", "NomadNamespace/team", "NomadACLPolicy/web"] {
        world.wait(resource, "Synced");
    }
    assert_eq!(paths.map(|path| world.nomad.get(path)), before);

    world.set("NomadNodePool/gpu", json!({"meta": {"k": "v"}}));
    world.set("NomadACLPolicy/web", json!({"jobACL": null}));
    world.wait("NomadNodePool/gpu", "Synced");
    world.wait("NomadACLPolicy/web", "Synced");
    assert_eq!(world.nomad.get(paths[0])["NodeIdentityTTL"], before[0]["NodeIdentityTTL"]);
    assert_eq!(world.nomad.get(paths[2])["JobACL"]["JobID"].as_str().unwrap_or_default(), "");

    // Nomad 1.7 drops this field, and then one write is all that it gets.
    world.set("NomadNamespace/team", json!({"capabilities": {"enabledNetworkModes": ["host"]}}));
    let settled =
        world.wait_for("NomadNamespace/team", "a verdict", |it| ["Synced", "InvalidSpec"].contains(&reason(it)));
    assert_eq!(
        reason(&settled) == "Synced",
        world.nomad.get(paths[1])["Capabilities"]["EnabledNetworkModes"] == json!(["host"])
    );
    world.assert_no_writes(|| world.reconcile("NomadNamespace/team"));

    // A rename, and the default of leaving a namespace.
    let index = world.nomad.get(paths[2])["ModifyIndex"].take();
    world.apply("NomadACLPolicy", "renamed", json!({"name": "web", "rules": rules, "takeOverFrom": {"name": "web"}}));
    world.delete("NomadACLPolicy/web");
    world.wait("NomadACLPolicy/renamed", "Synced");
    world.delete("NomadNamespace/team");
    assert_eq!((world.nomad.get(paths[2])["ModifyIndex"].take(), world.nomad.find(paths[1]).is_some()), (index, true));
}

#[test]
fn a_variable_follows_its_secret_and_never_shows_it() {
    let mut world = World::with(WITH_ACL, |nomad, command| {
        command
            .env("NOMAD_TOKEN", token_for(nomad, &documented_hcl("reference/objects"))["SecretID"].as_str().unwrap());
    });
    world.secret("db", json!({"password": MARKER, "user": "secret"}));
    let spec =
        json!({"path": "nomad/jobs/web", "items": {"user": "app"}, "itemsFrom": [{"secretRef": {"name": "db"}}]});
    let killed = world.kill_at("PUT /v1/var/nomad/jobs/web", Action::DropReply);
    world.apply("NomadVariable", "db", spec);
    wait_until("the write", || killed.try_recv().is_ok() || !items_at(&world, "nomad/jobs/web").is_null());
    world.operator.restart();
    world.wait("NomadVariable/db", "Synced");
    assert_eq!(items_at(&world, "nomad/jobs/web"), json!({"password": MARKER, "user": "app"}));

    world.secret("db", json!({"password": format!("{MARKER}2")}));
    wait_until("the new value", || items_at(&world, "nomad/jobs/web")["password"] == format!("{MARKER}2"));
    world.set("NomadVariable/db", json!({"driftPolicy": "Warn"}));
    world.wait("NomadVariable/db", "Synced");
    world.nomad.post("var/nomad/jobs/web", json!({"Items": {"password": format!("{MARKER}3"), "user": "app"}}));
    world.wait_saying("NomadVariable/db", "Drifted", "Items[password]");

    let claims: Vec<Value> =
        world.claims().iter().map(|claim| items_at(&world, claim["Path"].as_str().unwrap())).collect();
    let statuses: Vec<Value> = world.history().iter().map(|it| it["status"].clone()).collect();
    assert!(!json!([statuses, claims, world.events(), world.operator.process.log()]).to_string().contains(MARKER));
    assert!(world.proxy.writes().iter().filter(|write| write.contains("/v1/var/")).all(|write| write.contains("cas=")));
    world.delete("NomadVariable/db");
    assert_eq!(items_at(&world, "nomad/jobs/web"), Value::Null);
}

#[test]
fn merging_leaves_the_keys_of_others_alone() {
    let world = World::managed(SERVER_ONLY);
    let merge = |name: &str, items: Value| {
        world.apply("NomadVariable", name, json!({"path": "shared", "mergePolicy": "Merge", "items": items}))
    };
    world.nomad.post("var/shared", json!({"Items": {"theirs": "1"}}));
    // Someone writes between the operator's read and its write.
    let (http, url) = (world.nomad.http.clone(), format!("{}/v1/var/shared", world.nomad.url));
    world.proxy.once("PUT /v1/var/shared", move || {
        http.put(url).json(&json!({"Items": {"theirs": "2"}})).send().unwrap();
        Action::Forward
    });
    merge("one", json!({"a": "1", "b": "1"}));
    world.wait("NomadVariable/one", "Synced");
    merge("two", json!({"c": "1"}));
    world.wait("NomadVariable/two", "Synced");
    merge("one", json!({"a": "2"}));
    world.wait("NomadVariable/one", "Synced");
    assert_eq!(items_at(&world, "shared"), json!({"theirs": "2", "a": "2", "c": "1"}));

    world.assert_no_writes(|| {
        merge("two", json!({"c": "1", "a": "3"}));
        world.wait_saying("NomadVariable/two", "Conflict", "NomadVariable/one");
        merge("two", json!({"c": "1", "theirs": "3"}));
        world.wait_saying("NomadVariable/two", "NotOwned", "Items[theirs]");
    });
    world.delete("NomadVariable/two");
    world.delete("NomadVariable/one");
    assert_eq!((items_at(&world, "shared"), world.claims()), (json!({"theirs": "2"}), vec![]));
}

#[test]
fn a_deletion_that_no_list_shows_is_repaired() {
    let world = World::managed(SERVER_ONLY);
    world
        .proxy
        .set_rule(|request| if request.starts_with("GET /v1/node/pools") { Action::Hang } else { Action::Forward });
    world.apply("NomadNodePool", "gpu", json!({}));
    world.wait("NomadNodePool/gpu", "Synced");
    world.nomad.delete("node/pool/gpu");
    world.wait_event("DriftCorrected", "it was deleted");
}

#[test]
fn bad_input_is_named_and_the_claims_are_out_of_reach() {
    let world = World::managed(WITH_ACL);
    world.deploy(&Job::idle("web"), json!({}));
    let (claim, item) = (world.claims()[0]["Path"].take(), json!({"k": "v"}));
    let before = items_at(&world, claim.as_str().unwrap());
    for (kind, name, spec, expected) in [
        (
            "NomadVariable",
            "claim",
            json!({"path": claim, "items": item, "adoptionPolicy": "Always"}),
            "keeps its claims",
        ),
        ("NomadVariable", "a.b", json!({"items": item}), "Set spec.path"),
        ("NomadVariable", "empty", json!({}), "at least one item"),
        ("NomadVariable", "big", json!({"items": {"k": "x".repeat(70_000)}}), "64 KiB"),
        ("NomadVariable", "reserved", json!({"path": "nomad/other", "items": item}), "nomad/jobs"),
        ("NomadVariable", "nowhere", json!({"nomadNamespace": "nowhere", "items": item}), "does not exist"),
        ("NomadNamespace", "a.b", json!({}), "Set spec.name"),
        ("NomadNodePool", "default", json!({}), "built into Nomad"),
        ("NomadACLPolicy", "typo", json!({"rules": "node { policy = \"raed\" }"}), "Invalid node policy"),
    ] {
        let resource = &format!("{kind}/{name}");
        world.apply(kind, name, spec);
        world.wait_saying(resource, "InvalidSpec", expected);
        world.delete(resource);
    }
    assert_eq!(
        (items_at(&world, claim.as_str().unwrap()), items(&world.nomad.get("vars?namespace=*")).len()),
        (before, 1)
    );

    world.apply("NomadNamespace", "team", json!({}));
    assert_contains(
        world
            .try_apply(json!({"kind": "NomadNamespace", "metadata": {"name": "team"}, "spec": {"name": "other"}}))
            .unwrap_err(),
        "cannot be changed",
    );
}

#[test]
fn a_grant_limits_variables_and_namespaces() {
    let (platform, tenant) = (Namespace::new(), Namespace::new());
    let nomad = Nomad::start(SERVER_ONLY);
    let _operator = platform
        .operator(|command| _ = command.env("NOMAD_OPERATOR_NAMESPACE", format!("{},{}", platform.name, tenant.name)));
    let grant = |kinds: Value| {
        let grants = json!([{"namespaces": [tenant.name], "kinds": kinds, "nomadNamespaces": ["team-*"]}]);
        platform.apply("NomadConnection", "prod", json!({"address": nomad.url, "grants": grants}));
    };
    let through = json!({"name": "prod", "namespace": platform.name});
    grant(json!(["NomadVariable", "NomadNamespace"]));
    for (kind, name, mut spec, expected) in [
        ("NomadNamespace", "team-a", json!({}), "Synced"),
        ("NomadNamespace", "other", json!({}), "NotGranted"),
        ("NomadVariable", "ours", json!({"nomadNamespace": "team-a", "items": {"k": "v"}}), "Synced"),
        ("NomadVariable", "theirs", json!({"items": {"k": "v"}}), "NotGranted"),
        ("NomadNodePool", "gpu", json!({}), "NotGranted"),
    ] {
        spec["connectionRef"] = through.clone();
        tenant.apply(kind, name, spec);
        tenant.wait(&format!("{kind}/{name}"), expected);
    }
}
