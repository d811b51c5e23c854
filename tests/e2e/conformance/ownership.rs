//! An object changes hands, or its owner changes form, with no write to the object.

use super::for_every_kind;
use crate::support::proxy::Action;
use crate::support::*;

#[test]
fn every_kind_is_orphaned_adopted_and_taken_over_without_a_write() {
    for_every_kind(|trial| {
        let orphan = || if trial.subject.undo.is_some() { json!({"deletionPolicy": "Orphan"}) } else { json!({}) };
        trial.put("first", 0, orphan());
        trial.wait_owner("first", 0);
        let writes = trial.object_writes();

        trial.delete(&trial.resource("first"));
        assert!(trial.has(0) && trial.holders().is_empty());
        if trial.subject.can_refuse_adoption {
            for (which, policy) in [(1, "IfIdentical"), (0, "Never")] {
                trial.put("refused", which, json!({"adoptionPolicy": policy}));
                trial.wait(&trial.resource("refused"), "NotOwned");
                trial.delete(&trial.resource("refused"));
            }
        }
        trial.put("second", 0, orphan());
        trial.wait_owner("second", 0);

        let mut more = orphan();
        more["takeOverFrom"] = json!({"name": "second"});
        trial.put("third", 0, more);
        trial.wait_owner("third", 0);
        trial.put("second", 1, json!({}));
        trial.wait(&trial.resource("second"), "Conflict");
        trial.delete(&trial.resource("second"));
        assert!(trial.is_owner("third", 0));
        assert_eq!(trial.object_writes(), writes);
        for (reason, part) in [("Orphaned", "no owner"), ("Adopted", "without writing"), ("TookOver", "/second")] {
            trial.wait_event(reason, part);
        }

        trial.delete(&trial.resource("third"));
        trial.put(
            "fourth",
            1,
            if trial.subject.can_refuse_adoption { json!({"adoptionPolicy": "Always"}) } else { json!({}) },
        );
        trial.wait_owner("fourth", 1);
    });
}

#[test]
fn every_kind_passes_on_its_pause_and_is_handed_back_without_a_write() {
    for_every_kind(|trial| {
        let (old, new, paused_until) =
            (&trial.resource("old"), &trial.resource("new"), "nomad-operator.dev/paused-until");
        trial.put("old", 0, json!({}));
        trial.wait_owner("old", 0);
        let writes = trial.object_writes();

        trial.annotate(old, paused_until, "2999-01-01T00:00:00Z");
        trial.put("new", 1, json!({"takeOverFrom": {"name": "old"}}));
        trial.wait_saying(new, "Suspended", "on the resource in takeOverFrom");
        trial.put("new", 0, json!({"takeOverFrom": {"name": "old"}}));
        trial.annotate(old, paused_until, Value::Null);
        trial.wait_owner("new", 0);

        trial.put("old", 0, json!({"takeOverFrom": {"name": "new"}}));
        trial.wait(old, "Conflict");
        trial.delete(new);
        trial.wait_owner("old", 0);
        assert_eq!(trial.object_writes(), writes);
    });
}

#[test]
fn every_kind_notices_the_loss_of_a_claim_that_no_list_ever_had() {
    for_every_kind(|trial| {
        let is_feed = |request: &str| request.contains("prefix=nomad-operator") && request.contains("index=");
        trial.proxy.set_rule(move |request| if is_feed(request) { Action::Hang } else { Action::Forward });
        trial.put("main", 0, json!({}));
        trial.wait_owner("main", 0);
        trial.delete_claims();
        trial.proxy.clear_rule();
        trial.proxy.cut();
        trial.wait_owner("main", 0);
    });
}

#[test]
fn every_kind_survives_a_replacement_a_restore_and_a_lost_claim_without_a_write() {
    for_every_kind(|mut trial| {
        let main = &trial.resource("main");
        trial.put("main", 0, json!({}));
        trial.wait_owner("main", 0);
        let writes = trial.object_writes();

        trial.replace(main, trial.spec(0, json!({})));
        trial.wait_owner("main", 0);
        for is_from_backup in [true, false] {
            trial.world.operator.process.kill();
            trial.restore(main, is_from_backup);
            trial.world.operator.restart();
            trial.wait_owner("main", 0);
        }
        assert_eq!(trial.object_writes(), writes);
        trial.delete(main);
        trial.assert_cleaned_up(0);

        trial.put("main", 0, json!({}));
        trial.wait_owner("main", 0);
        let writes = trial.object_writes();
        trial.delete_claims();
        trial.wait_owner("main", 0);
        assert_eq!(trial.object_writes(), writes);
        trial.put("main", 1, json!({}));
        trial.wait_owner("main", 1);
    });
}
