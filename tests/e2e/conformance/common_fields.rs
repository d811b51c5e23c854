//! `dryRun`, `suspend`, `driftPolicy` and `dependsOn`.

use super::{Subject, for_every_kind};
use crate::support::*;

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

#[test]
fn every_kind_obeys_the_common_fields() {
    for_every_kind(|trial| run(trial.subject, &trial, &trial.nomad, &trial.proxy));
}
