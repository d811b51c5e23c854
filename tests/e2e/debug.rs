//! The support bundle.

use std::io::Read;
use std::process::Command;

use crate::support::*;

const MARKER: &str = "MARKER4711";

/// Each file's path and content, in the archive's order.
struct Bundle(Vec<(String, String)>);

impl Bundle {
    #[track_caller]
    fn take(world: &World, command: &mut Command) -> Self {
        assert_eq!(output(command.args(["--output", "bundle.tar.gz"])), "bundle.tar.gz\n");
        let file = std::fs::File::open(world.scratch("bundle.tar.gz")).unwrap();
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(file));
        let read = |mut entry: tar::Entry<_>| {
            let (path, mut bytes) = (entry.path().unwrap().display().to_string(), Vec::new());
            match path.ends_with(".prof") {
                true => flate2::read::GzDecoder::new(entry).read_to_end(&mut bytes),
                false => entry.read_to_end(&mut bytes),
            }
            .unwrap();
            (path, String::from_utf8_lossy(&bytes).into_owned())
        };
        Self(archive.entries().unwrap().map(Result::unwrap).map(read).collect())
    }

    fn count(&self, end: &str) -> usize {
        self.0.iter().filter(|(path, _)| path.ends_with(end)).count()
    }

    #[track_caller]
    fn file(&self, end: &str) -> &str {
        let found = self.0.iter().find(|(path, _)| path.ends_with(end));
        &found.unwrap_or_else(|| panic!("no {end} in the bundle:\n{}", self.summary())).1
    }

    fn summary(&self) -> &str {
        assert_eq!(self.0[0].0, "summary.md");
        &self.0[0].1
    }
}

/// Puts the marker wherever Nomad or Kubernetes can hold a secret.
fn plant(world: &mut World) {
    let agent = format!(
        "http_api_response_headers {{\n Name = \"{MARKER}\"\n}}\nconsul {{\n auth = \"me:{MARKER}\"\n token = \"{MARKER}\"\n}}\n\
         telemetry {{\n datadog_tags = [\"{MARKER}\"]\n}}\nplugin \"other\" {{\n args = [\"{MARKER}\"]\n config {{ ID = \"{MARKER}\" }}\n}}\n\
         client {{\n meta {{ Name = \"{MARKER}\" }}\n options {{ x = \"{MARKER}\" }}\n}}"
    );
    for name in ["s1", "client"] {
        world.nomad.configure(name, &agent, &[("DB_URL", MARKER), ("ID", MARKER)]);
        world.nomad.restart(name);
    }
    world.nomad.wait_ready();
    eventually("the node", || {
        world.nomad.call(Method::POST, &world.nomad.meta_path(), Some(&json!({"Meta": {"k": MARKER}})))
    });
    world.nomad.post("var/app", json!({"Items": {"password": MARKER}}));
    world.secret("app", json!({"v": MARKER}));

    let template =
        format!("template {{\ndata = \"{MARKER}\"\ndestination = \"local/x\"\n}}\nmeta {{ k = \"{MARKER}\" }}");
    let web = Job::service("web").with_variable().script(&format!("exec sleep 3600 # {MARKER}")).in_task(&template);
    world.submit(&web.in_job(&format!("meta {{ Name = \"{MARKER}\" }}")), json!({"variables": {"v": MARKER}}));
    world.submit(&Job::idle("fed").with_variable(), json!({"variablesFrom": [{"secretRef": {"name": "app"}}]}));
    let constraint = format!("constraint {{\nattribute = \"${{meta.gpu}}\"\nvalue = \"{MARKER}\"\n}}");
    world.submit(&Job::service("stuck").in_group(&constraint), json!({}));
    world.apply(
        "NomadJob",
        "fails",
        json!({"jobspec": Job::batch("fails").hcl().replace("/bin/sh", &format!("/{MARKER}"))}),
    );
    world.apply("NomadJob", "typo", json!({"jobspec": format!("job \"a\" {{ {MARKER} = 1 }}")}));
    world.apply("NomadNodeMeta", "meta", json!({"selector": {"all": true}, "meta": {"name": MARKER}}));
    world.apply("NomadConnection", "url", json!({"address": format!("https://me:{MARKER}@127.0.0.1:1")}));
    world.apply("NomadVariable", "inline", json!({"items": {"name": MARKER}}));
    world.apply("NomadACLPolicy", "rules", json!({"rules": format!("# {MARKER}"), "description": MARKER}));
    let servers = json!({"config": format!("a = \"{MARKER}\""), "env": [{"name": "A", "value": MARKER}]});
    world.apply(
        "NomadCluster",
        "held",
        json!({"version": "1.11.3", "suspend": true, "servers": servers, "consulConfig": MARKER}),
    );
    world.annotate("web", "note", MARKER);
    world.wait("web", "Healthy");
    world.wait("fed", "Healthy");
    world.wait("NomadNodeMeta/meta", "Synced");
    world.wait("fails", "JobFailed");
    for (name, wanted) in [("stuck", "PlacementBlocked"), ("typo", "InvalidSpec")] {
        world.wait_saying(name, wanted, MARKER);
    }
}

#[test]
fn the_bundle_has_both_sides_and_no_secret_with_or_without_a_leader() {
    let mut world = World::managed(THREE_SECURE);
    plant(&mut world);
    let token = world.nomad.token.clone().unwrap();
    world.secure_connection("prod", &token);
    let assert_safe = |bundle: &Bundle| {
        for (path, content) in &bundle.0 {
            for secret in [MARKER, &token, crate::stack::nomad::GOSSIP_KEY, "PRIVATE KEY"] {
                assert!(!content.contains(secret), "{path} holds {secret}:\n{content:.3000}");
            }
        }
    };

    let args = format!("debug --connection prod --duration 0 --namespace {}", world.name);
    let bundle = eventually("a whole bundle", || {
        let bundle = Bundle::take(&world, world.command(&args).env_remove("NOMAD_TOKEN"));
        assert_safe(&bundle);
        let summary = bundle.summary().to_owned();
        summary.contains("collected\n\nNothing.").then_some(bundle).ok_or(summary)
    });
    for (file, part) in [
        ("/servers/s1.global/agent.json", "last_log_index"),
        ("/servers/s1.global/host.json", "\"DB_URL\": \"<redacted>\""),
        ("/servers/s1.global/workers.json", "workload_status"),
        ("/servers/s2.global/metrics.json", "nomad.runtime"),
        ("/servers/s2.global/goroutines.txt", "goroutine profile"),
        ("/raft.json", "s2.global"),
        ("/autopilot-health.json", "FailureTolerance"),
        ("/scheduler.json", "binpack"),
        ("/node.json", "raw_exec"),
        ("/deployments.json", "successful"),
        ("/allocations.json", "Driver Failure"),
        ("kubernetes/nomadjobs.json", "PlacementBlocked"),
        ("kubernetes/events.json", "Submitted"),
        ("summary.md", "**Blocked evaluations:** job stuck"),
        ("summary.md", "/typo (InvalidSpec)"),
    ] {
        assert_contains(bundle.file(file), part);
    }
    assert_eq!((bundle.count("/host.json"), bundle.count("/cpu.prof")), (4, 4));

    ["s1", "s2"].iter().for_each(|name| world.nomad.agent(name).process.kill());
    let bundle = Bundle::take(&world, &mut world.command(&args));
    assert_safe(&bundle);
    assert_contains(bundle.summary(), "quorum is lost.** 1 of the 3 servers");
    assert_contains(bundle.summary(), "**Missing servers:** s1.global; s2.global");
    assert_contains(bundle.file("/jobs.json"), "\"web\"");
    assert_contains(bundle.file("/nodes.json"), "\"client\"");
}

#[test]
fn what_cannot_be_had_is_listed_and_the_rest_is_collected() {
    let world = World::managed(SECURE);
    world.deploy(&Job::idle("web"), json!({}));
    let reader = token_for(&world.nomad, "namespace \"*\" { policy = \"read\" }\nnode { policy = \"read\" }");
    let mut command = world.command("debug --duration 1s --interval 100ms --node nope --server s0");
    command.env("NOMAD_TOKEN", reader["SecretID"].as_str().unwrap()).env("KUBECONFIG", "/nonexistent");
    let bundle = Bundle::take(&world, &mut command);
    assert!(bundle.count("/jobs.json") > 1 && bundle.count("/node.json") == 0);
    for part in
        ["kubernetes: cannot find a Kubernetes cluster", "needs operator read", "nodes/nope: Nomad knows no node"]
    {
        assert_contains(bundle.summary(), part);
    }

    let kubeconfig = world.cluster.kube.kubeconfig_for("default", "");
    let mut config: Value = serde_json::from_str(&std::fs::read_to_string(kubeconfig).unwrap()).unwrap();
    let plugin = ["-c", "echo MARKER$((4710 + 1)); exit 1"];
    config["users"][0]["user"] =
        json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": plugin}});
    let kubeconfig = world.nomad.sandbox.write("kubeconfig", config.to_string());
    let bundle = Bundle::take(&world, world.command("debug --duration 0").env("KUBECONFIG", kubeconfig));
    assert!(bundle.summary().contains("credentials cannot be had") && !bundle.summary().contains(MARKER));

    let documented = token_for(&world.nomad, &documented_hcl("guides/debug"));
    let mut command = world.command(&format!("debug --duration 0 -n {}", world.name));
    let bundle = Bundle::take(&world, command.env("NOMAD_TOKEN", documented["SecretID"].as_str().unwrap()));
    assert_contains(
        bundle.summary(),
        "collected\n\n- raft: Nomad denied the request, which needs a management token\n\n",
    );

    let mut command = world.command(&format!("debug --duration 0 -n {} --address https://127.0.0.1:1", world.name));
    let bundle = Bundle::take(&world, &mut command);
    assert_contains(bundle.summary(), "No sample of Nomad is whole");
    assert_contains(bundle.file("nomadjobs.json"), "Healthy");
    assert_contains(attempt(command.env("KUBECONFIG", "/nonexistent")).unwrap_err(), "neither Nomad nor Kubernetes");
}
