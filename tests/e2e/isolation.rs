//! One resource, one connection or one setting must not harm the rest.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::proxy::{Action, Proxy, read_request};
use crate::support::*;

fn of_megabytes(id: &str, megabytes: usize) -> Job {
    let locals = r#"locals {
        line  = join("", [for i in range(1000) : "0123456789"])
        block = join("", [for i in range(100) : local.line])
    }"#;
    let meta = format!("meta {{\ntext = join(\"\", [for i in range({megabytes}) : local.block])\n}}");
    Job::idle(id).top(locals).in_job(&meta)
}

#[test]
fn jobspecs_that_expand_stay_within_the_memory_limit() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    for (megabytes, expected, part) in [(30, "InvalidSpec", "16 MiB"), (12, "DryRun", "")] {
        let ids: Vec<String> = (0..4).map(|n| format!("large-{n}")).collect();
        ids.iter().for_each(|id| world.submit(&of_megabytes(id, megabytes), json!({"dryRun": true})));
        ids.iter().for_each(|id| drop(world.wait_saying(id, expected, part)));
    }
    assert!(world.operator.peak_memory_mib() < 256.0, "{} MiB", world.operator.peak_memory_mib());
}

#[test]
fn replies_that_never_end_stay_within_the_memory_limit() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    let flood = Proxy::start(&world.nomad.url);
    flood.set_rule(|_| Action::Flood);
    let names: Vec<String> = (0..4).map(|n| format!("flood-{n}")).collect();
    for name in &names {
        world.apply("NomadConnection", name, json!({"address": flood.url}));
    }
    world.deploy(&Job::idle("web"), json!({}));
    // They are read in turn, so on a busy machine some run out of time first.
    names.iter().for_each(|name| drop(world.wait(&format!("NomadConnection/{name}"), "NomadUnavailable")));
    wait_until("the limit to be named", || world.history().iter().any(|it| message(it).contains("128 MiB")));
    assert!(world.operator.peak_memory_mib() < 256.0, "{} MiB", world.operator.peak_memory_mib());
}

#[test]
fn a_large_reply_that_stalls_makes_way_for_another_connections() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    world.deploy(&of_megabytes("large", 2), json!({}));
    let stalling = Proxy::start(&world.nomad.url);
    stalling.set_rule(|_| Action::Stall);
    world.apply("NomadConnection", "stalling", json!({"address": stalling.url}));
    wait_until("the stalled reply to be given up", || {
        assert_eq!(reason(&world.reconcile("large")), "Healthy");
        world.history_of("NomadConnection/stalling").iter().any(|it| message(it).contains("held up others"))
    });
}

#[test]
fn a_variable_may_have_as_many_keys_as_nomad_can_store() {
    let mut world = World::with(SERVER_ONLY, |_, _| {});
    let (name, stored) = ("NomadVariable/many", |world: &World| world.nomad.get("var/many")["Items"].take());
    world.nomad.post("var/many", json!({"Items": {"theirs": "1"}}));
    for (round, count) in [("a", 1000), ("b", 1000), ("c", 2400), ("d", 2400), ("e", 1), ("f", 2400)] {
        let mut items: Value = (0..count).map(|n| (format!("a-setting-of-round-{round}-{n:04}"), json!("1"))).collect();
        let killed = (round == "d").then(|| world.kill_at("PUT /v1/var/nomad-operator/parts/", Action::DropReply));
        world.apply("NomadVariable", "many", json!({"items": items, "mergePolicy": "Merge"}));
        if let Some(killed) = killed {
            killed.recv().unwrap();
            world.operator.restart();
        }
        world.wait(name, "Synced");
        items["theirs"] = json!("1");
        assert!(stored(&world) == items, "round {round}");
        assert_eq!(world.claims().len() > 1, count == 2400, "round {round}");
    }
    world.assert_no_writes(|| world.reconcile(name));
    world.delete(name);
    assert_eq!((stored(&world), world.claims()), (json!({"theirs": "1"}), vec![]));
}

#[test]
fn a_locked_variable_is_waited_for() {
    let world = World::managed(Options { acl: true, ..SERVER_ONLY });
    // Only a management token is shown the lock.
    let limited = token_for(
        &world.nomad,
        r#"namespace "default" { variables { path "*" { capabilities = ["read", "write", "destroy", "list"] } } }"#,
    );
    for (path, token) in [("managed", json!(world.nomad.token)), ("limited", limited["SecretID"].clone())] {
        world.secret(path, json!({"token": token}));
        world.apply("NomadConnection", path, json!({"address": world.nomad.url, "tokenSecretRef": {"name": path}}));
        let (name, stored) =
            (&format!("NomadVariable/{path}"), || world.nomad.get(&format!("var/{path}"))["Items"].take());
        let lock = || {
            world.nomad.post(&format!("var/{path}?lock-acquire"), json!({"Items": stored(), "Lock": {"TTL": "10m"}}))
        };
        let unlock = |held: Value| world.nomad.post(&format!("var/{path}?lock-release"), json!({"Lock": held["Lock"]}));
        world.nomad.post(&format!("var/{path}"), json!({"Items": {"leader": "a"}}));

        let held = lock();
        world.apply(
            "NomadVariable",
            path,
            json!({"items": {"k": "v"}, "mergePolicy": "Merge", "connectionRef": {"name": path}}),
        );
        world.wait_saying(name, "Retrying", "lock");
        unlock(held);
        world.wait(name, "Synced");
        assert_eq!(stored(), json!({"leader": "a", "k": "v"}));

        let held = lock();
        assert_eq!(reason(&world.reconcile(name)), "Synced");
        world.begin_deletion(name);
        world.wait_saying(name, "Retrying", "lock");
        unlock(held);
        world.wait_gone(name);
        assert_eq!(stored(), json!({"leader": "a"}));
    }
}

#[test]
fn a_namespace_that_the_token_cannot_read_ends_no_other_stream() {
    let rules = r#"namespace "default" {
        policy = "write"
        variables { path "*" { capabilities = ["read", "write", "destroy", "list"] } }
    }"#;
    let world = World::with(Options { acl: true, ..SERVER_ONLY }, |nomad, command| {
        command.env("NOMAD_TOKEN", token_for(nomad, rules)["SecretID"].as_str().unwrap());
    });
    // Older Nomad lets only a management token stream every namespace.
    world.proxy.set_rule(|request| match request.starts_with("GET /v1/event/stream?namespace=*") {
        true => Action::Reply(403, "text/plain", "Permission denied"),
        false => Action::Forward,
    });
    let opened = |namespace: &str| {
        let prefix = format!("GET /v1/event/stream?namespace={namespace}&");
        world.proxy.requests().iter().filter(|request| request.starts_with(&prefix)).count()
    };
    let is_streaming = || world.operator.metric("feed_up", &[r#"feed="events""#]) == 1.0;
    world.nomad.post("namespace/closed", json!({"Name": "closed"}));
    world.deploy(&Job::idle("web"), json!({}));
    wait_until("the stream", is_streaming);

    world.submit(&Job::idle("stray"), json!({"nomadNamespace": "closed"}));
    world.wait("stray", "PermissionDenied");
    wait_until("two refusals", || opened("closed") >= 2);
    assert!(opened("*") > 0 && opened("default") == 1 && is_streaming(), "{:?}", world.proxy.requests());
}

#[test]
fn the_operator_starts_with_a_crd_missing_and_an_api_server_that_stumbles() {
    let space = Namespace::new();
    let ((proxy, kubeconfig), stumbles) = (space.proxied_kubeconfig(), Arc::new(AtomicUsize::new(0)));
    let counted = stumbles.clone();
    proxy.set_rule(move |request| match request {
        _ if request.contains("/nomadnodepools") => Action::Reply(404, "text/plain", "404 page not found"),
        _ if request.contains("/nomadconnections") && counted.fetch_add(1, SeqCst) == 0 => {
            Action::Reply(500, "text/plain", "etcd")
        }
        _ => Action::Forward,
    });
    let operator = space.operator(|command| _ = command.env("KUBECONFIG", kubeconfig));
    assert!(stumbles.load(SeqCst) > 1);
    assert_contains(operator.process.log(), "its CRD is not installed");
}

#[test]
fn https_proxy_and_no_proxy_work_as_they_do_for_kubectl() {
    let space = Namespace::new();
    let (kube, listener) = (&space.cluster.kube, TcpListener::bind("127.0.0.1:0").unwrap());
    let (proxy, tunnels) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let (counted, server) = (tunnels.clone(), kube.url.replace("https://", ""));
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok((head, _)) = read_request(&client) else { continue };
            counted.fetch_add(usize::from(head.starts_with("CONNECT ")), SeqCst);
            let server = TcpStream::connect(&server).unwrap();
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    // 0.0.0.0 leads to this machine, and is not one of the loopback addresses that are exempt.
    for (host, no_proxy, is_proxied) in
        [("127.0.0.1", "", false), ("0.0.0.0", "a.example,0.0.0.0", false), ("0.0.0.0", "a.example", true)]
    {
        let path = kube.kubeconfig_for(&space.name, &kube.token);
        let mut config: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        config["clusters"][0]["cluster"]["server"] = json!(kube.url.replace("127.0.0.1", host));
        config["clusters"][0]["cluster"]["tls-server-name"] = json!("127.0.0.1");
        let path = kube.sandbox.write(&format!("{}-proxied", space.name), config.to_string());
        space.operator(|command| {
            _ = command.env("KUBECONFIG", path).env("HTTPS_PROXY", &proxy).env("NO_PROXY", no_proxy)
        });
        assert_eq!(tunnels.load(SeqCst) > 0, is_proxied, "{host} with NO_PROXY={no_proxy}");
    }
}

#[test]
fn a_connection_sends_its_headers_and_never_shows_them() {
    let world = World::with(SERVER_ONLY, |_, _| {});
    let name = "NomadConnection/fronted";
    world.apply(
        "NomadConnection",
        "fronted",
        json!({"address": world.proxy.url, "headersSecretRef": {"name": "proxy"}}),
    );
    world.wait_saying(name, "SourceNotFound", "proxy");
    for value in ["MARKER-1", "MARKER-2"] {
        world.secret("proxy", json!({"X-Proxy-Key": format!("\u{feff}{value}\r\n")}));
        wait_until(value, || world.proxy.last_head().contains(&format!("x-proxy-key: {value}\r\n")));
        world.wait(name, "Synced");
    }
    world.secret("proxy", json!({"X-Proxy-Key": "MARKER\nHost: other"}));
    world.wait_saying(name, "InvalidSpec", "X-Proxy-Key is not one line");
    assert!(!world.everything_said().contains("MARKER"));
}
