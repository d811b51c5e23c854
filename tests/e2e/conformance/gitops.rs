//! The orders and forms in which GitOps tools really apply and delete.

use super::{for_every_kind, for_kinds};
use crate::support::*;

#[test]
fn every_kind_is_renamed_without_a_write_when_the_old_resource_is_pruned_first() {
    for_kinds(
        |_| true,
        &["--settle-time=10m"],
        |trial| {
            let old = &trial.resource("old");
            trial.put("old", 0, json!({}));
            trial.wait_owner("old", 0);
            let writes = trial.object_writes();

            trial.begin_deletion(old);
            if trial.subject.undo.is_some() {
                trial.wait(old, "Deleting");
            } else {
                trial.wait_gone(old);
            }
            trial.put("new", 0, json!({"takeOverFrom": {"name": "old"}}));
            trial.wait_owner("new", 0);
            trial.wait_gone(old);
            assert!(trial.is_owner("new", 0));
            assert_eq!(trial.object_writes(), writes);
        },
    );
}

#[test]
fn no_kind_goes_back_to_the_last_revision_while_the_commit_that_replaces_it_settles() {
    for_kinds(
        |_| true,
        &["--settle-time=10m"],
        |trial| {
            let main = &trial.resource("main");
            trial.apply("NomadVariable", "base", json!({"items": {"k": "v"}}));
            trial.wait("NomadVariable/base", "Synced");
            trial.put("main", 0, json!({}));
            trial.wait(main, trial.subject.ready);
            trial.put("main", 0, json!({"suspend": true}));
            trial.wait(main, "Suspended");
            trial.disturb("main");

            let writes = trial.object_writes();
            trial.put("main", 1, json!({"dependsOn": [{"kind": "NomadVariable", "name": "base"}]}));
            trial.wait_saying(main, "DependencyNotReady", "rest of the commit");
            assert_eq!(trial.object_writes(), writes);
        },
    );
}

#[test]
fn every_kind_keeps_its_finalizer_through_a_replacement_that_gets_no_further() {
    for_every_kind(|trial| {
        let main = &trial.resource("main");
        trial.put("main", 0, json!({}));
        trial.wait_owner("main", 0);
        for (more, expected) in [
            (json!({"connectionRef": {"name": "missing"}}), "ConnectionNotReady"),
            (json!({"suspend": true}), "Suspended"),
            (json!({"dependsOn": [{"kind": "Typo", "name": "x"}]}), "InvalidSpec"),
            (json!({"dependsOn": [{"name": "missing"}]}), "DependencyNotReady"),
        ] {
            trial.replace(main, trial.spec(1, more));
            let metadata = trial.wait(main, expected)["metadata"].take();
            assert_eq!(metadata["finalizers"], json!(["nomad-operator.dev/cleanup"]), "{expected}");
        }
        let fields = items(&trial.get(main)["metadata"]["managedFields"]);
        let managers: Vec<&Value> =
            fields.iter().map(|it| &it["manager"]).filter(|it| *it != "kubectl-replace").collect();
        assert!(
            !managers.is_empty() && managers.iter().all(|it| *it == "nomad-operator" || *it == "git"),
            "{managers:?}"
        );
        trial.delete(main);
        trial.assert_cleaned_up(0);
    });
}

#[test]
fn a_lost_claim_does_not_end_drift_that_was_tolerated() {
    // A pool is disturbed by deleting it, which leaves nothing to overwrite.
    for_kinds(
        |it| it.kind != "NomadNodePool",
        &[],
        |trial| {
            let main = &trial.resource("main");
            trial.put("main", 0, json!({"driftPolicy": "Warn"}));
            trial.wait_owner("main", 0);
            trial.disturb("main");
            trial.wait(main, "Drifted");
            let (writes, disturbed) = (trial.object_writes(), trial.read());
            trial.delete_claims();
            assert_eq!(condition(&trial.reconcile(main), "Ready")["status"], "False");
            assert_eq!((trial.object_writes(), trial.read()), (writes, disturbed));
        },
    );
}
