//! NomadACLRole and NomadACLAuthMethod, beyond the conformance suite.

use std::sync::{Arc, Mutex};

use crate::support::access::*;
use crate::support::proxy::{Action, is_write};
use crate::support::*;

const METHOD: &str = "NomadACLAuthMethod/sso";

fn rule(who: &str, policy: &str) -> Value {
    json!({"selector": format!("value.sub == {who:?}"), "bindType": "policy", "bindName": policy})
}

fn method(world: &World, audience: &str, rules: Value) -> Value {
    let config = world.trusting_accounts(audience);
    json!({"type": "JWT", "maxTokenTTL": "90m", "config": config, "bindingRules": rules, "deletionPolicy": "Delete"})
}

fn bound_names(world: &World) -> Value {
    binding_rules(&world.nomad, "sso").iter().map(|rule| rule["BindName"].clone()).collect()
}

#[test]
fn a_role_notices_the_loss_of_a_policy_that_no_list_ever_had() {
    let world = World::managed(ACL_SERVER);
    let is_feed = |request: &str| request.starts_with("GET /v1/acl/policies?") && request.contains("index=");
    world.proxy.set_rule(move |request| if is_feed(request) { Action::Hang } else { Action::Forward });
    // The roles around `team` let the feed start before it, and let the echoes of its writes pass.
    let run = |name: &str| {
        make_policies(&world.nomad, &[name]);
        world.apply("NomadACLRole", name, json!({"policies": [name]}));
        world.wait(&format!("NomadACLRole/{name}"), "Synced");
    };
    run("first");
    wait_until("the feed", || world.proxy.requests().iter().any(|request| is_feed(request)));
    ["team", "next", "last"].into_iter().for_each(run);
    world.nomad.delete("acl/policy/team");
    world.proxy.clear_rule();
    world.proxy.cut();
    world.wait_saying("NomadACLRole/team", "InvalidSpec", "which does not exist");
}

#[test]
fn a_role_keeps_its_id_and_waits_for_its_policies() {
    let world = World::managed(ACL_SERVER);
    let role = "NomadACLRole/team";
    world.assert_no_writes(|| {
        world.apply("NomadACLRole", "team", json!({"policies": ["b", "a", "b"]}));
        world.wait_saying(role, "InvalidSpec", "spec.policies names the ACL policy \"a\"");
    });
    make_policies(&world.nomad, &["a", "b"]);
    world.wait(role, "Synced");
    let before = world.nomad.get("acl/role/name/team");

    world.set(role, json!({"policies": ["a", "../typo"]}));
    world.wait_saying(role, "InvalidSpec", "typo");
    assert_eq!(world.nomad.get("acl/role/name/team"), before);
    world.set(role, json!({"policies": ["b"]}));
    world.wait(role, "Synced");
    let after = world.nomad.get("acl/role/name/team");
    assert_eq!((&after["ID"], &after["Policies"]), (&before["ID"], &json!([{"Name": "b"}])));

    world.nomad.delete("acl/policy/b");
    world.wait_saying(role, "InvalidSpec", "does not exist");
}

#[test]
fn no_log_in_during_an_edit_gets_more_than_the_old_or_the_new_spec_gives() {
    let world = World::managed(ACL_SERVER);
    make_policies(&world.nomad, &["a", "b", "c"]);
    let me = world.account("me");
    let jwts = ["old", "new"].map(|audience| world.jwt("me", audience));
    world.apply("NomadACLAuthMethod", "sso", method(&world, "old", json!([rule(&me, "a"), rule(&me, "c")])));
    world.wait(METHOD, "Synced");

    // Before each write, both JWTs try to log in.
    let (seen, http, url) = (Arc::new(Mutex::new(Vec::new())), world.nomad.http.clone(), world.nomad.url.clone());
    let record = seen.clone();
    world.proxy.set_rule(move |request| {
        let policies = |jwt: &String| {
            let reply =
                http.post(format!("{url}/v1/acl/login")).json(&json!({"AuthMethodName": "sso", "LoginToken": jwt}));
            let token: Value = reply.send().unwrap().json().unwrap_or_default();
            let mut names: Vec<String> =
                items(&token["Policies"]).iter().map(|it| it.as_str().unwrap().into()).collect();
            names.sort();
            names.concat()
        };
        is_write(request).then(|| record.lock().unwrap().push(jwts.each_ref().map(policies).join("|")));
        Action::Forward
    });
    world.apply("NomadACLAuthMethod", "sso", method(&world, "new", json!([rule(&me, "b"), rule(&me, "c")])));
    world.wait(METHOD, "Synced");
    let mut seen = seen.lock().unwrap().clone();
    seen.dedup();
    assert_eq!(seen, ["ac|", "c|", "|c", "|bc"]);
}

#[test]
fn a_lost_reply_to_any_write_leaves_each_rule_once_and_no_rule_of_an_earlier_method() {
    let world = World::managed(ACL_SERVER);
    make_policies(&world.nomad, &["a", "b"]);
    for nth in 0..4 {
        world.allow_login(&world.nomad, "sso", "earlier", "x", "1h");
        world.nomad.delete("acl/auth-method/sso");
        let left = Mutex::new(nth + 1);
        world.proxy.set_rule(move |request| {
            let mut left = left.lock().unwrap();
            *left -= i32::from(is_write(request) && request.contains("/acl/"));
            if *left == 0 && is_write(request) && request.contains("/acl/") {
                Action::DropReply
            } else {
                Action::Forward
            }
        });
        world.apply("NomadACLAuthMethod", "sso", method(&world, "x", json!([rule("1", "a"), rule("1", "b")])));
        world.wait(METHOD, "Synced");
        let mut names = items(&bound_names(&world));
        names.sort_by_key(Value::to_string);
        assert_eq!(names, ["a", "b"], "write {nth}");
        // The rules go even if the method has gone before them.
        if nth == 0 {
            world.set(METHOD, json!({"driftPolicy": "Warn"}));
            world.wait(METHOD, "Synced");
            world.nomad.delete("acl/auth-method/sso");
        }
        world.delete(METHOD);
        assert_eq!((bound_names(&world), world.nomad.find("acl/auth-method/sso")), (json!([]), None));
    }
}

#[test]
fn bad_input_is_refused_with_its_field_and_changes_nothing() {
    let world = World::managed(ACL_SERVER);
    make_policies(&world.nomad, &["a", "b"]);
    world.nomad.post("acl/auth-method", json!({"Name": "other", "Type": "JWT", "TokenLocality": "local", "MaxTokenTTL": "1h", "Default": true, "Config": world.trusting_accounts("x")}));
    let good = method(&world, "x", json!([rule("1", "a")]));
    world.apply("NomadACLAuthMethod", "sso", good.clone());
    world.wait(METHOD, "Synced");
    let state = || (world.nomad.get("acl/auth-method/sso"), binding_rules(&world.nomad, "sso"));
    let before = state();
    for (pointer, value, expected) in [
        ("/bindingRules/0/selector", json!("value.sub = = x"), "in spec.bindingRules does not parse"),
        ("/bindingRules/0/selector", json!(" "), "spec.bindingRules[0] has no selector"),
        ("/bindingRules/0/selector", json!("\"value.quoted\" in value.sub or value.subb != x"), "has value.subb"),
        ("/bindingRules/0/bindName", json!("typo"), "ACL policy \"typo\", which does not exist"),
        ("/bindingRules/0/bindType", json!("management"), "remove its bindName"),
        (
            "/config/jwtValidationPubKeys/0",
            json!("-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----"),
            "spec.config.jwtValidationPubKeys",
        ),
        ("/maxTokenTTL", json!("25h"), "spec.maxTokenTTL"),
        ("/default", json!(true), "spec.default"),
    ] {
        let mut spec = method(&world, "x", json!([rule("2", "b")]));
        spec["default"] = json!(false);
        *spec.pointer_mut(pointer).unwrap() = value;
        world.apply("NomadACLAuthMethod", "sso", spec);
        world.wait_saying(METHOD, "InvalidSpec", expected);
        assert_eq!(state(), before, "{pointer}");
    }
    let everyone = json!({"kind": "NomadACLAuthMethod", "metadata": {"name": "sso"}, "spec": method(&world, "x", json!([{"bindType": "management"}]))});
    assert_contains(world.try_apply(everyone).unwrap_err(), "matchAll");

    // The same spec, as people save it.
    let mut saved = good;
    let key = saved["config"]["jwtValidationPubKeys"][0].as_str().unwrap().replace('\n', "\r\n");
    saved["config"]["jwtValidationPubKeys"][0] = json!(format!("\u{feff}{key}\r\n"));
    (saved["maxTokenTTL"], saved["bindingRules"][0]["bindType"]) = (json!("1h30m"), json!("Policy"));
    world.apply("NomadACLAuthMethod", "sso", saved);
    world.wait(METHOD, "Synced");
    assert_eq!(state(), before);
}

#[test]
fn a_client_secret_is_written_when_it_may_differ_and_is_never_shown() {
    let world = World::managed(ACL_SERVER);
    world.secret("oidc", json!({"secret": "MARKER-1\n"}));
    let config = json!({"oidcDiscoveryURL": "https://127.0.0.1:1", "oidcClientID": "nomad", "oidcClientSecretRef": {"name": "oidc", "key": "secret"}});
    let rules =
        |text: &str| json!([{"matchAll": true, "bindType": "role", "bindName": "${value.team}", "description": text}]);
    let spec = json!({"type": "OIDC", "maxTokenTTL": "1h", "config": config, "bindingRules": rules("a")});
    world.apply("NomadACLAuthMethod", "sso", spec.clone());
    let revision = world.wait(METHOD, "Synced")["status"]["revision"].take();
    // The hash covers the secret, which a read does not show.
    let hash = || world.nomad.get("acl/auth-method/sso")["Hash"].take();
    let first = hash();
    world.assert_no_writes(|| world.reconcile(METHOD));

    // Someone writes back what a read showed. Nomad 1.7 shows the secret itself.
    let mut shown = world.nomad.get("acl/auth-method/sso");
    shown["Config"]["OIDCClientSecret"] = json!("redacted");
    world.nomad.post("acl/auth-method/sso", shown);
    world.wait_event("DriftCorrected", "OIDCClientSecret");
    assert_eq!(hash(), first);

    // A new secret is an edit even under Warn, and even if its first write does not arrive.
    world.set(METHOD, json!({"driftPolicy": "Warn", "bindingRules": rules("b")}));
    let second_revision = world.wait(METHOD, "Synced")["status"]["revision"].take();
    assert_eq!(hash(), first);
    world.proxy.once("PUT /v1/acl/auth-method", || Action::Drop);
    world.secret("oidc", json!({"secret": "MARKER-2"}));
    world.wait_for(METHOD, "the new secret", |it| {
        reason(it) == "Synced" && ![&revision, &second_revision].contains(&&it["status"]["revision"])
    });
    assert_ne!(hash(), first);
    assert!(!world.everything_said().contains("MARKER"));

    world.delete(METHOD);
    let imported = world.command("import --kind auth-method").output().unwrap();
    let [manifests, notes] = [imported.stdout, imported.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_contains(&notes, "needs a Secret sso-oidc");
    assert!(
        manifests.contains("matchAll: true") && !manifests.contains("MARKER") && !manifests.contains("redacted"),
        "{manifests}"
    );
    world.secret("sso-oidc", json!({"oidcClientSecret": "MARKER-2"}));
    let (file, second) = (world.write("imported.yaml", manifests), hash());
    let (_, plan) = world.plan("-f imported.yaml");
    assert!(plan.contains("OIDCClientSecret") && !plan.contains("MARKER"), "{plan}");
    output(world.kubectl().args(["apply", "-f"]).arg(file));
    world.wait(METHOD, "Synced");
    assert_eq!(hash(), second);
}
