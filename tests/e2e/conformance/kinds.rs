//! The kinds that the suite and the random histories run over.

use super::Subject;
use crate::support::access::{binding_rules, kept_tokens, make_policies};
use crate::support::*;

pub static KINDS: [Subject; 14] = [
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
        can_refuse_adoption: true,
        is_slow_to_notice: false,
        is_federated: false,
        is_renewed_by_retry: false,
        prepare: |_| {},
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
        can_refuse_adoption: false,
        is_slow_to_notice: false,
        is_federated: false,
        is_renewed_by_retry: false,
        prepare: |_| {},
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
        can_refuse_adoption: false,
        is_slow_to_notice: false,
        is_federated: false,
        is_renewed_by_retry: false,
        prepare: |_| {},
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
                (json!({"keySecretRef": {"name": name}}), json!([key]))
            })
        },
        undo: None,
        can_refuse_adoption: false,
        is_slow_to_notice: true,
        is_federated: true,
        is_renewed_by_retry: false,
        prepare: |_| {},
        read: |nomad| {
            // A list travels by gossip, and is lost if a rotation removes its key meanwhile.
            let listed = eventually("the keyring", || nomad.call(Method::GET, "agent/keyring/list", None));
            json!(Vec::from_iter(listed["Keys"].as_object().unwrap().keys()))
        },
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
        is_federated: false,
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
    Subject {
        kind: "NomadACLRole",
        specs: |_| {
            ["a", "b"].map(|policy| (json!({"name": "conform", "policies": [policy]}), json!([{"Name": policy}])))
        },
        prepare: |nomad| make_policies(nomad, &["a", "b", "c"]),
        read: |nomad| nomad.find("acl/role/name/conform").unwrap_or_default()["Policies"].take(),
        disturb: |nomad| {
            let id = nomad.get("acl/role/name/conform")["ID"].take();
            let role = json!({"ID": id, "Name": "conform", "Policies": [{"Name": "c"}]});
            nomad.post(&format!("acl/role/{}", id.as_str().unwrap()), role);
        },
        ..DESCRIBED
    },
    Subject {
        kind: "NomadACLAuthMethod",
        specs: |_| {
            [("1h", "a"), ("2h", "b")].map(|(ttl, name)| {
                let rules = json!([{"selector": "value.sub == me", "bindType": "policy", "bindName": format!("{name}-${{value.sub}}")}]);
                let config = json!({"jwksURL": "https://127.0.0.1:1", "claimMappings": {"sub": "sub"}});
                let spec = json!({"name": "conform", "type": "JWT", "maxTokenTTL": ttl, "config": config, "bindingRules": rules});
                (spec, json!([format!("{ttl}0m0s"), [rules[0]["bindName"]]]))
            })
        },
        read: |nomad| {
            let ttl = nomad.find("acl/auth-method/conform").unwrap_or_default()["MaxTokenTTL"].take();
            let names: Value = binding_rules(nomad, "conform").iter().map(|rule| rule["BindName"].clone()).collect();
            if ttl.is_null() && names == json!([]) { ttl } else { json!([ttl, names]) }
        },
        disturb: |nomad| {
            drop(nomad.post("acl/binding-rule", json!({"AuthMethod": "conform", "BindType": "management"})))
        },
        ..DESCRIBED
    },
    Subject {
        kind: "NomadACLToken",
        specs: |_| {
            let spec = |policy| json!({"policies": [policy], "overlap": "0s", "secret": {"name": "conform"}});
            ["a", "b"].map(|policy| (spec(policy), json!([[policy]])))
        },
        can_refuse_adoption: false,
        is_federated: false,
        is_renewed_by_retry: true,
        prepare: |nomad| make_policies(nomad, &["a", "b", "c"]),
        read: |nomad| {
            let policies: Vec<Value> = kept_tokens(nomad).iter().map(|token| token["Policies"].clone()).collect();
            json!(Some(policies).filter(|all| !all.is_empty()))
        },
        disturb: |nomad| {
            let path = format!("acl/token/{}", kept_tokens(nomad).pop().unwrap()["AccessorID"].as_str().unwrap());
            let mut token = nomad.get(&path);
            token["Policies"] = json!(["c"]);
            nomad.post(&path, token);
        },
        ..DESCRIBED
    },
    Subject {
        kind: "NomadHostVolume",
        specs: |_| with_access_modes(json!({"name": "conform", "node": "client"})),
        is_federated: false,
        read: |nomad| access_mode(host_volume(nomad)),
        disturb: |nomad| {
            drop(nomad.post("volume/host/create", json!({"Volume": disturbed(host_volume(nomad).unwrap())})))
        },
        ..DESCRIBED
    },
    Subject {
        kind: "NomadCSIVolume",
        specs: |_| with_access_modes(json!({"id": "conform", "pluginID": csi::PLUGIN})),
        is_federated: false,
        prepare: |nomad| csi::start(nomad),
        read: |nomad| access_mode(nomad.find("volume/csi/conform")),
        disturb: |nomad| {
            let body = json!({"Volumes": [disturbed(nomad.get("volume/csi/conform"))]});
            nomad.call(Method::PUT, "volume/csi/conform", Some(&body)).unwrap();
        },
        ..DESCRIBED
    },
    Subject {
        kind: "NomadNodeDrain",
        ready: "Cordoned",
        specs: |_| {
            [json!(["client"]), json!(["client", "spare"])]
                .map(|names| (json!({"selector": {"names": names}, "cordonOnly": true}), names))
        },
        undo: Some("Restore"),
        can_refuse_adoption: false,
        is_federated: false,
        prepare: |nomad| drop(nomad.add_client("spare", "")),
        read: |nomad| json!(nomad.ineligible_nodes()),
        disturb: |nomad| nomad.set_eligibility("client", "eligible"),
        ..DESCRIBED
    },
];

/// How many of them the first release had.
pub const FIRST_RELEASE: usize = 8;

fn with_access_modes(spec: Value) -> [(Value, Value); 2] {
    ["single-node-writer", "single-node-reader-only"].map(|mode| {
        let mut spec = spec.clone();
        spec["capabilities"] = json!([{"accessMode": mode, "attachmentMode": "file-system"}]);
        (spec, json!(mode))
    })
}

fn access_mode(volume: Option<Value>) -> Value {
    volume.unwrap_or_default()["RequestedCapabilities"][0]["AccessMode"].clone()
}

fn disturbed(mut volume: Value) -> Value {
    let is_csi = volume["ExternalID"].is_string();
    volume["RequestedCapabilities"][0]["AccessMode"] =
        json!(if is_csi { "multi-node-multi-writer" } else { "single-node-multi-writer" });
    volume
}

fn host_volume(nomad: &Nomad) -> Option<Value> {
    let listed = items(&nomad.get("volumes?type=host"));
    assert!(listed.len() <= 1, "{listed:?}");
    nomad.find(&format!("volume/host/{}", listed.first()?["ID"].as_str()?))
}

/// What the plain objects have in common.
const DESCRIBED: Subject = Subject {
    kind: "",
    ready: "Synced",
    specs: |_| ["a", "b"].map(|text| (json!({"name": "conform", "description": text}), json!(text))),
    undo: Some("Delete"),
    can_refuse_adoption: true,
    is_slow_to_notice: false,
    is_federated: true,
    is_renewed_by_retry: false,
    prepare: |_| {},
    read: |_| Value::Null,
    disturb: |_| {},
};
