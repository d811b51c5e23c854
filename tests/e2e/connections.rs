//! Reaching Nomad: tokens, TLS, fallbacks and outages.

use crate::stack::nomad::{Authority, SERVER_NAME};
use crate::stack::sandbox::free_port;
use crate::support::proxy::Action;
use crate::support::*;

const PROD: &str = "NomadConnection/prod";

fn through_prod() -> Value {
    json!({"connectionRef": {"name": "prod"}})
}

#[test]
fn the_documented_hcl_is_enough_over_mutual_tls_and_credentials_rotate() {
    let world = World::with(SECURE, |_, command| _ = command.env_remove("NOMAD_ADDR"));
    let (nomad, authority) = (&world.nomad, world.nomad.authority.as_ref().unwrap());
    nomad.post("namespace/apps", json!({"Name": "apps"}));
    let set_certificate = |issuer: &Authority| {
        let (certificate, key) = issuer.issue("cli.global.nomad");
        world.secret("tls", json!({"ca.crt": authority.pem(), "tls.crt": certificate, "tls.key": key}));
    };
    let first = token_for(nomad, &documented_hcl("reference/connections"));
    world.secret("token", json!({"token": format!("{}\n", first["SecretID"].as_str().unwrap())}));
    set_certificate(&Authority::new());
    let spec = json!({"address": nomad.url, "tokenSecretRef": {"name": "token"}, "tls": {"secretName": "tls"}});
    world.apply("NomadConnection", "prod", spec);
    world.wait_saying(PROD, "NomadUnavailable", "not valid for name");
    world.set(PROD, json!({"tls": {"serverName": SERVER_NAME}}));
    // The namespace is only in the jobspec, and the token may not parse in `default`.
    let job = Job::service("web").in_job("namespace = \"apps\"\nregion = \"global\"");
    world.submit(&job, json!({"connectionRef": {"name": "prod"}, "deletionPolicy": "Purge"}));
    world.wait("web", "NomadUnavailable");

    set_certificate(authority);
    assert_contains(world.wait(PROD, "Synced")["status"]["leader"].as_str().unwrap(), "127.0.0.1:");
    world.wait("web", "Healthy");
    nomad.edit_job("web?namespace=apps", |job| job["Priority"] = json!(70));
    world.wait_event("DriftCorrected", "Priority");
    world.wait_for("web", "the repair", |it| reason(it) == "Healthy" && it["status"]["jobVersion"] == 2);

    nomad.delete(&format!("acl/token/{}", first["AccessorID"].as_str().unwrap()));
    assert_eq!(reason(&world.reconcile("web")), "PermissionDenied");
    assert_eq!(reason(&world.reconcile(PROD)), "PermissionDenied");
    world.secret("token", json!({"token": token_for(nomad, &documented_hcl("reference/connections"))["SecretID"]}));
    assert_eq!(world.wait("web", "Healthy")["status"]["jobVersion"], 2);
    world.delete("web");
    assert_eq!((nomad.find("job/web?namespace=apps"), world.claims()), (None, vec![]));
}

#[test]
fn the_default_connection_reads_the_variables_of_nomads_cli() {
    let world = World::with(SECURE, |nomad, command| {
        nomad.post("namespace/apps", json!({"Name": "apps"}));
        let file = |name| nomad.sandbox.dir.join(name);
        command
            .env("NOMAD_ADDR", &nomad.url)
            .env("NOMAD_TOKEN", nomad.token.as_ref().unwrap())
            .env("NOMAD_REGION", "global");
        command
            .env("NOMAD_NAMESPACE", "apps")
            .env("NOMAD_TLS_SERVER_NAME", SERVER_NAME)
            .env("NOMAD_CACERT", file("ca.crt"));
        command.env("NOMAD_CLIENT_CERT", file("tls.crt")).env("NOMAD_CLIENT_KEY", file("tls.key"));
    });
    assert_eq!(world.deploy(&Job::idle("web"), json!({}))["status"]["nomadNamespace"], "apps");

    let (path, good) = (world.scratch("ca.crt"), world.read_scratch("ca.crt"));
    std::fs::write(&path, Authority::new().pem()).unwrap();
    world.wait_saying("web", "NomadUnavailable", "certificate");
    std::fs::write(&path, good).unwrap();
    world.wait("web", "Healthy");
}

#[test]
fn a_token_that_lacks_a_permission_is_told_which() {
    let world = World::with(Options { acl: true, ..Options::default() }, |_, _| {});
    world.submit(&Job::idle("web"), json!({}));
    world.wait_saying("web", "PermissionDenied", "submit-job");
    world.apply("NomadConnection", "prod", json!({"address": world.proxy.url}));
    world.wait_saying(PROD, "PermissionDenied", "spec.tokenSecretRef");

    let token = token_for(
        &world.nomad,
        "namespace \"default\" { capabilities = [\"submit-job\", \"read-job\", \"list-jobs\"] }",
    );
    world.secret("token", json!({"token": token["SecretID"]}));
    world.set(PROD, json!({"tokenSecretRef": {"name": "token"}}));
    world.set("web", through_prod());
    world.wait_saying("web", "PermissionDenied", "nomad-operator/*");
    let policy = token["Policies"][0].as_str().unwrap();
    world.nomad.post(
        &format!("acl/policy/{policy}"),
        json!({"Name": policy, "Rules": documented_hcl("reference/connections").replace("apps", "default")}),
    );
    world.wait("web", "Healthy");
}

#[test]
fn a_missing_connection_is_named_and_a_dead_address_is_passed_over() {
    let world = World::with(Options::default(), |_, command| _ = command.env_remove("NOMAD_ADDR"));
    world.submit(&Job::idle("web"), json!({}));
    world.wait_saying("web", "ConnectionNotReady", "no default connection");
    world.set("web", through_prod());
    world.wait_saying("web", "ConnectionNotReady", "prod does not exist");
    let dead = format!("http://127.0.0.1:{}", free_port());
    world.apply(
        "NomadConnection",
        "prod",
        json!({"address": dead, "fallbackAddresses": [world.proxy.url], "region": "mars"}),
    );
    world.wait("web", "NomadUnavailable");
    world.set(PROD, json!({"region": "global"}));
    world.wait("web", "Healthy");
    assert_contains(
        output(world.nomad.cli().arg("version")),
        world.wait(PROD, "Synced")["status"]["version"].as_str().unwrap(),
    );
}

#[test]
fn an_unreachable_nomad_is_never_taken_for_a_missing_job() {
    let mut world = World::with(Options { client: false, ..Options::default() }, |_, _| {});
    world.deploy(&Job::idle("web"), json!({}));
    let (before, writes) = (world.footprint("web"), world.proxy.writes());
    for (status, kind, text) in [
        (404, "text/plain", "404 page not found MARKER"),
        (502, "text/html", "<h1>MARKER</h1>"),
        (200, "text/html", "<h1>MARKER</h1>"),
        (200, "application/json", "{\"MARKER\": 1}"),
        (500, "text/plain", "1 error occurred: MARKER"),
        (307, "text/plain", "MARKER"),
    ] {
        world.proxy.set_rule(move |_| Action::Reply(status, kind, text));
        assert_eq!(reason(&world.reconcile("web")), "NomadUnavailable", "{status} {text}");
    }
    world.proxy.clear_rule();
    world.wait("web", "Healthy");

    world.nomad.agents[0].process.kill();
    world.wait("web", "NomadUnavailable");
    world.nomad.restart("s0");
    world.wait("web", "Healthy");
    assert_eq!((world.footprint("web"), world.proxy.writes()), (before, writes));
    assert!(!json!([world.history(), world.events(), world.operator.process.log()]).to_string().contains("MARKER"));
}

#[test]
fn a_connection_pointed_at_another_nomad_writes_nothing_there_until_a_retry() {
    let world = World::new();
    let other = Nomad::start(Options { client: false, ..Options::default() });
    let is_untouched = || other.get("jobs") == json!([]) && other.get("vars") == json!([]);
    world.apply("NomadConnection", "prod", json!({"address": world.proxy.url}));
    world.deploy(&Job::idle("web"), through_prod());
    world.annotate("web", RETRY, "from-long-ago");
    world.reconcile("web");

    world.set(PROD, json!({"address": other.url}));
    world.wait("web", "TargetChanged");
    world.submit(&Job::idle("web").value("2"), through_prod());
    world.wait("web", "TargetChanged");
    assert!(is_untouched());
    // Another address of the first Nomad has the claim.
    world.set(PROD, json!({"address": world.nomad.url}));
    world.wait("web", "Healthy");

    // `kubectl replace` drops what the operator wrote into the metadata.
    world.patch("web", json!({"metadata": {"finalizers": null, "annotations": {"nomad-operator.dev/holdings": null}}, "spec": {"suspend": true}}));
    world.set(PROD, json!({"address": other.url}));
    world.wait("web", "TargetChanged");
    world.set("web", json!({"suspend": false}));
    world.wait("web", "TargetChanged");
    assert!(is_untouched());
    world.annotate("web", RETRY, "move");
    world.wait("web", "Healthy");
    assert_eq!((&other.get("job/web")["Stop"], &world.job("web")["Stop"]), (&json!(false), &json!(false)));
}
