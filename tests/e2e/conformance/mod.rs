//! What every kind that manages something in Nomad must do. A new kind adds one entry to `KINDS`.

use crate::support::*;

pub struct Subject {
    pub kind: &'static str,
    pub ready: &'static str,
    /// Two specs that want different values of one thing, and the JSON of those values in Nomad.
    pub specs: fn(&Namespace) -> [(Value, Value); 2],
    /// The policy under which a deletion undoes the resource's work, if there is one.
    pub undo: Option<&'static str>,
    /// It looks for drift so seldom that the test asks it to.
    is_slow_to_notice: bool,
    pub read: fn(&Nomad) -> Value,
    /// Changes the value behind the operator's back.
    disturb: fn(&Nomad),
}

pub const KINDS: [Subject; 8] = [
    Subject {
        kind: "NomadJob",
        ready: "Healthy",
        specs: |_| {
            [60, 70].map(|priority| {
                (
                    json!({"jobspec": Job::idle("conform").in_job(&format!("priority = {priority}")).hcl()}),
                    json!(priority),
                )
            })
        },
        undo: Some("Purge"),
        is_slow_to_notice: false,
        read: |nomad| nomad.find("job/conform").unwrap_or_default()["Priority"].take(),
        disturb: |nomad| nomad.edit_job("conform", |job| job["Priority"] = json!(80)),
    },
    Subject {
        kind: "NomadNodeMeta",
        ready: "Synced",
        specs: |_| {
            ["a", "b"].map(|value| (json!({"selector": {"all": true}, "meta": {"conform": value}}), json!(value)))
        },
        undo: Some("Restore"),
        is_slow_to_notice: false,
        read: |nomad| nomad.get(&nomad.meta_path())["Meta"]["conform"].take(),
        disturb: |nomad| drop(nomad.post(&nomad.meta_path(), json!({"Meta": {"conform": "c"}}))),
    },
    Subject {
        kind: "SchedulerConfig",
        ready: "Synced",
        specs: |_| {
            [("spread", true), ("binpack", true)].map(|(algorithm, memory)| {
                (
                    json!({"schedulerAlgorithm": algorithm, "memoryOversubscriptionEnabled": memory}),
                    json!([algorithm, memory]),
                )
            })
        },
        undo: Some("Restore"),
        is_slow_to_notice: false,
        read: |nomad| {
            let config = &nomad.get("operator/scheduler/configuration")["SchedulerConfig"];
            json!([config["SchedulerAlgorithm"], config["MemoryOversubscriptionEnabled"]])
        },
        disturb: |nomad| nomad.edit_scheduler(|config| config["MemoryOversubscriptionEnabled"] = json!(false)),
    },
    Subject {
        kind: "NomadGossipKeyring",
        ready: "Synced",
        specs: |space| {
            ["YWFhYWFhYWFhYWFhYWFhYQ==", "YmJiYmJiYmJiYmJiYmJiYg=="].map(|key| {
                let name = key[..4].to_lowercase();
                space.secret(&name, json!({"key": key}));
                (json!({"keySecretRef": {"name": name}}), json!({key: 1}))
            })
        },
        undo: None,
        is_slow_to_notice: true,
        read: |nomad| nomad.get("agent/keyring/list")["Keys"].take(),
        disturb: |nomad| drop(nomad.post("agent/keyring/install", json!({"Key": "Y2NjY2NjY2NjY2NjY2NjYw=="}))),
    },
    Subject {
        kind: "NomadNamespace",
        read: |nomad| nomad.find("namespace/conform").unwrap_or_default()["Description"].take(),
        disturb: |nomad| drop(nomad.post("namespace/conform", json!({"Name": "conform", "Description": "c"}))),
        ..DESCRIBED
    },
    Subject {
        kind: "NomadNodePool",
        read: |nomad| nomad.find("node/pool/conform").unwrap_or_default()["Description"].take(),
        disturb: |nomad| nomad.delete("node/pool/conform"),
        ..DESCRIBED
    },
    Subject {
        kind: "NomadVariable",
        specs: |_| ["a", "b"].map(|value| (json!({"path": "conform", "items": {"k": value}}), json!({"k": value}))),
        read: |nomad| nomad.find("var/conform").unwrap_or_default()["Items"].take(),
        disturb: |nomad| drop(nomad.post("var/conform", json!({"Items": {"k": "a", "more": "c"}}))),
        ..DESCRIBED
    },
    Subject {
        kind: "NomadACLPolicy",
        specs: |_| {
            let rules = ["read", "write"].map(|policy| format!("node {{ policy = \"{policy}\" }}\n"));
            rules.map(|rules| (json!({"name": "conform", "rules": rules}), json!(rules)))
        },
        read: |nomad| nomad.find("acl/policy/conform").unwrap_or_default()["Rules"].take(),
        disturb: |nomad| {
            drop(nomad.post("acl/policy/conform", json!({"Name": "conform", "Rules": "node { policy = \"deny\" }"})))
        },
        ..DESCRIBED
    },
];

/// What the plain objects have in common.
const DESCRIBED: Subject = Subject {
    kind: "",
    ready: "Synced",
    specs: |_| ["a", "b"].map(|text| (json!({"name": "conform", "description": text}), json!(text))),
    undo: Some("Delete"),
    is_slow_to_notice: false,
    read: |_| Value::Null,
    disturb: |_| {},
};

/// The operator must reach `nomad` through `proxy`, as the default connection of `space`.
pub fn run(subject: &Subject, space: &Namespace, nomad: &Nomad, proxy: &proxy::Proxy) {
    let Subject { kind, ready, undo, .. } = *subject;
    let [(first, one), (second, two)] = (subject.specs)(space);
    let (main, rival) = (&format!("{kind}/main"), &format!("{kind}/rival"));
    let (read, untouched) = (|| (subject.read)(nomad), (subject.read)(nomad));
    let apply = |name: &str, spec: &Value, more: Value| {
        let mut spec = spec.clone();
        if let Some(undo) = undo {
            spec["deletionPolicy"] = json!(undo);
        }
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        space.apply(kind, name, spec);
    };
    let disturb = || {
        (subject.disturb)(nomad);
        subject.is_slow_to_notice.then(|| space.reconcile(main));
    };
    let wait_withheld = |wanted: &str, is_drift: bool| {
        space.wait_for(main, wanted, |it| {
            let is_withheld =
                condition(it, "Ready")["status"] == "False" && it["status"]["plan"]["changes"][0].is_string();
            reason(it) == wanted && is_withheld && condition(it, "Drifted").is_object() == is_drift
        })
    };

    // A dry run, and a dependency that is not Ready, write nothing.
    proxy.assert_no_writes(|| {
        apply("main", &first, json!({"dryRun": true}));
        wait_withheld("DryRun", false);
        space.delete(main);
        apply("main", &first, json!({"dependsOn": [{"name": "gate"}]}));
        space.wait(main, "DependencyNotReady");
    });
    space.apply("NomadJob", "gate", json!({"jobspec": Job::idle("gate").hcl(), "deletionPolicy": "Purge"}));
    let revision = space.wait(main, ready)["status"]["revision"].clone();
    assert_eq!(read(), one);
    space.delete("gate");

    // A second look writes nothing, and a rival gets nothing.
    proxy.assert_no_writes(|| {
        assert_eq!(reason(&space.reconcile(main)), ready);
        apply("rival", &second, json!({}));
        space.wait_saying(rival, "Conflict", main);
        space.delete(rival);
    });

    // Drift is put back, even while a new revision waits for its dependency.
    apply("main", &second, json!({"dependsOn": [{"name": "gate"}]}));
    space.wait(main, "DependencyNotReady");
    disturb();
    wait_until("the repair", || read() == one);
    space.wait_event("DriftCorrected", "");

    // Warn and suspend leave drift and report it.
    apply("main", &first, json!({"driftPolicy": "Warn"}));
    space.wait(main, ready);
    proxy.assert_no_writes(|| {
        disturb();
        wait_withheld("Drifted", true);
        apply("main", &first, json!({"suspend": true}));
        wait_withheld("Suspended", true);
    });
    apply("main", &first, json!({}));
    assert_eq!((&space.wait(main, ready)["status"]["revision"], read()), (&revision, one));

    // An edit is held back while suspended, and then lands.
    proxy.assert_no_writes(|| {
        apply("main", &second, json!({"suspend": true}));
        wait_withheld("Suspended", false);
    });
    apply("main", &second, json!({}));
    assert_ne!(space.wait(main, ready)["status"]["revision"], revision);
    assert_eq!(read(), two);

    // A suspended resource's deletion waits, and then undoes its work.
    space.set(main, json!({"suspend": true}));
    space.begin_deletion(main);
    if undo.is_some() {
        space.wait(main, "DeletionBlocked");
        assert_eq!(read(), two);
        space.set(main, json!({"suspend": false}));
    }
    space.wait_gone(main);
    let left = if undo.is_some() { untouched } else { two };
    assert_eq!((read(), nomad.get("vars?prefix=nomad-operator/")), (left, json!([])));
}

fn conforms(kind: &str) {
    let world = World::managed(Options { acl: true, ..Options::default() });
    run(KINDS.iter().find(|subject| subject.kind == kind).unwrap(), &world, &world.nomad, &world.proxy);
}

#[test]
fn every_kind_conforms() {
    let crds = Cluster::shared().kube.plurals();
    assert_eq!(crds.len(), KINDS.len() + 2, "each kind but NomadConnection and NomadCluster needs an entry: {crds:?}");
    for some in KINDS.chunks(4) {
        std::thread::scope(|scope| some.iter().for_each(|subject| drop(scope.spawn(|| conforms(subject.kind)))));
    }
}
