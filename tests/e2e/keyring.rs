//! NomadGossipKeyring and `keygen`.

use crate::stack::nomad::GOSSIP_KEY;
use crate::support::proxy::Action;
use crate::support::*;

const RING: &str = "NomadGossipKeyring/gossip";
const SERVERS: Options = Options { client: false, ..THREE_SECURE };

/// Puts a new key into the Secret, with `keygen`'s newline.
fn new_key(world: &World) -> String {
    let printed = output(&mut world.command("keygen"));
    world.secret("gossip", json!({"key": printed}));
    printed.trim().to_owned()
}

fn start(world: &World, mut spec: Value) -> Value {
    world.secret("gossip", json!({"key": GOSSIP_KEY}));
    spec["keySecretRef"] = json!({"name": "gossip"});
    world.apply("NomadGossipKeyring", "gossip", spec);
    world.wait(RING, "Synced")
}

/// Each server's file, whose first key is its primary.
fn keyrings(world: &World) -> Value {
    let read =
        |index| serde_json::from_str(&world.read_scratch(&format!("s{index}/server/serf.keyring"))).unwrap_or_default();
    Value::Array((0..world.nomad.agents.len()).map(read).collect())
}

#[track_caller]
fn wait_for_only(world: &World, key: &str) -> Value {
    wait_until("the rotation", || keyrings(world) == json!([[key], [key], [key]]));
    let ring = world.reconcile(RING);
    assert_eq!(
        (reason(&ring), &ring["status"]["installedKeys"], &ring["status"]["servers"]),
        ("Synced", &json!(1), &json!(3))
    );
    assert!(items(&world.nomad.get("agent/members")["Members"]).iter().all(|member| member["Status"] == "alive"));
    ring
}

#[test]
fn a_rotation_ends_with_one_key_wherever_the_operator_is_killed() {
    let mut world = World::managed(SERVERS);
    let mut seen = vec![start(&world, json!({}))["status"]["primaryKeyFingerprint"].clone()];
    assert!(!world.proxy.writes().iter().any(|write| write.contains("agent/keyring")));
    let mut keys = vec![GOSSIP_KEY.to_owned()];
    let steps =
        ["PUT /v1/var/", "PUT /v1/agent/keyring/install", "PUT /v1/agent/keyring/use", "PUT /v1/agent/keyring/remove"];
    for (step, has_effect) in steps.into_iter().flat_map(|step| [(step, false), (step, true)]) {
        let killed = world.kill_at(step, if has_effect { Action::DropReply } else { Action::Drop });
        let key = new_key(&world);
        wait_until(step, || killed.try_recv().is_ok());
        world.operator.restart();
        let fingerprint = wait_for_only(&world, &key)["status"]["primaryKeyFingerprint"].clone();
        assert!(!seen.contains(&fingerprint));
        seen.push(fingerprint);
        keys.push(key);
    }

    world.delete(RING);
    assert_eq!(keyrings(&world)[0], json!([keys.last()]));
    let shown = [json!(world.history()).to_string(), world.events().concat(), world.operator.process.log()].concat();
    assert!(!keys.iter().any(|key| shown.contains(key)));
}

#[test]
fn the_old_key_stays_while_a_server_is_down() {
    let mut world = World::with(SERVERS, |_, _| {});
    let token = token_for(&world.nomad, &documented_hcl("reference/gossip"));
    world.secure_connection("prod", token["SecretID"].as_str().unwrap());
    start(&world, json!({"connectionRef": {"name": "prod"}}));
    world.nomad.agent("s2").process.kill();
    let key = new_key(&world);
    world.wait_saying(RING, "NodesPending", "s2.global");
    // Autopilot strikes it from Raft and gossip, and the operator forgets all that is not in the claim.
    wait_until("autopilot", || {
        let is_known = |member: &Value| member["Name"] == "s2.global" && member["Status"] != "left";
        !items(&world.nomad.get("agent/members")["Members"]).iter().any(is_known)
    });
    world.operator.restart();
    assert_eq!(world.reconcile(RING)["status"]["missingServers"], json!(["s2.global"]));
    assert_eq!(keyrings(&world), json!([[GOSSIP_KEY], [GOSSIP_KEY], [GOSSIP_KEY]]));

    world.nomad.restart("s2");
    wait_for_only(&world, &key);
}

#[test]
fn other_keys_can_stay_and_a_rotation_can_be_turned_back_halfway() {
    let mut world = World::managed(SERVER_ONLY);
    start(&world, json!({"removeOtherKeys": false, "driftPolicy": "Warn"}));
    let key = new_key(&world);
    world.wait_for(RING, "two keys", |it| reason(it) == "Synced" && it["status"]["installedKeys"] == 2);
    assert_eq!(keyrings(&world), json!([[key, GOSSIP_KEY]]));
    world.assert_no_writes(|| world.reconcile(RING));

    let killed = world.kill_at("PUT /v1/agent/keyring/use", Action::DropReply);
    world.secret("gossip", json!({"key": GOSSIP_KEY}));
    wait_until("the old key to be used", || keyrings(&world)[0][0] == GOSSIP_KEY);
    killed.recv().unwrap();
    world.secret("gossip", json!({"key": key}));
    world.operator.restart();
    assert_eq!((reason(&world.reconcile(RING)), &keyrings(&world)[0][0]), ("Synced", &json!(key)));

    // A repair that is cut short after the install leaves the very keys that there were before.
    world.nomad.post("agent/keyring/use", json!({"Key": GOSSIP_KEY}));
    world.nomad.post("agent/keyring/remove", json!({"Key": key}));
    let killed = world.kill_at("PUT /v1/agent/keyring/use", Action::Drop);
    world.set(RING, json!({"driftPolicy": "Correct"}));
    wait_until("the kill", || killed.try_recv().is_ok());
    world.operator.restart();
    assert_eq!((reason(&world.reconcile(RING)), &keyrings(&world)[0][0]), ("Synced", &json!(key)));
}

#[test]
fn what_nomad_would_not_explain_gets_its_own_message() {
    let mut world = World::managed(Options { encrypt: false, ..Options::default() });
    world.apply("NomadGossipKeyring", "gossip", json!({"keySecretRef": {"name": "gossip"}}));
    for (data, wanted, saying) in [
        (json!({"other": ""}), "SourceNotFound", "has no key \"key\""),
        (json!({"key": "c2hvcnQ="}), "InvalidSpec", "is 5 bytes long"),
        (json!({"key": "not a key"}), "InvalidSpec", "not base64"),
        (json!({"key": GOSSIP_KEY}), "InvalidSpec", "gossip is not encrypted"),
    ] {
        world.secret("gossip", data);
        world.wait_saying(RING, wanted, saying);
    }
    let address = world.nomad.agent("client").url.clone();
    world.apply("NomadConnection", "client", json!({"address": address}));
    world.set(RING, json!({"connectionRef": {"name": "client"}}));
    world.wait_saying(RING, "InvalidSpec", "only servers have a keyring");
    assert_eq!(world.proxy.writes(), [] as [String; 0]);
}
