//! What applying one manifest would do, as the `plan` command shows it.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::lookup::Sources;
use crate::api::CommonSpec;
use crate::connection::Access;
use crate::connection::claim::{Claim, Holder};

/// What is the same for every manifest that is planned against one Nomad.
pub struct Batch {
    pub access: Access,
    pub installation: Option<String>,
    /// The kind and the name in Nomad of each resource in the input.
    pub provided: BTreeSet<(&'static str, String)>,
    /// Every job claim, read once.
    pub job_claims: OnceCell<Vec<Claim<Value>>>,
}

pub struct Request<'a> {
    pub batch: &'a Batch,
    pub access: &'a Access,
    pub sources: &'a Sources,
    pub kind: &'a str,
    /// Unknown if the manifest leaves it to the tool that applies it.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
    pub manifest: &'a Value,
    pub common: CommonSpec,
}

impl Request<'_> {
    pub fn creates(&self, kind: &'static str, name: &str) -> bool {
        self.batch.provided.contains(&(kind, name.to_owned()))
    }

    /// Whether `owner` is this resource or its predecessor. A part that is not known matches any.
    pub fn is_owner(&self, owner: &str) -> bool {
        let installation = self.batch.installation.as_deref();
        let is = |installation: Option<&str>, namespace: Option<&str>, name: &str| {
            let mut parts = owner.split('/');
            [installation, namespace, Some(self.kind), Some(name)]
                .into_iter()
                .all(|known| parts.next().is_some_and(|part| known.is_none_or(|known| known == part)))
        };
        is(installation, self.namespace, self.name)
            || self.common.take_over_from.as_ref().is_some_and(|from| {
                is(
                    from.installation.as_deref().or(installation),
                    from.namespace.as_deref().or(self.namespace),
                    &from.name,
                )
            })
    }

    /// The holder that this manifest would be, or would succeed; else one that no claim knows.
    pub fn holder_among(&self, holders: impl IntoIterator<Item = Holder>) -> Holder {
        holders.into_iter().find(|holder| self.is_owner(&holder.owner)).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    #[default]
    None,
    Create,
    Update,
    /// It exists with no owner, and would not be adopted.
    Refused,
    Error,
}

/// The JSON output is this, so fields may be added and never changed.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// The object in Nomad.
    pub subject: String,
    pub action: Action,
    /// It would be adopted without a write.
    pub adopts: bool,
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocations: Option<Allocations>,
    /// Why allocations could not be placed.
    pub unplaced: Vec<String>,
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The entries that it wants, if others may have the rest of the subject.
    #[serde(skip)]
    pub only: Option<BTreeSet<String>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Allocations {
    pub create: u64,
    pub destructive: u64,
    pub in_place: u64,
    pub stop: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Add,
    Remove,
    Edit,
}

#[derive(Serialize)]
pub struct Change {
    /// The blocks around it, outermost first.
    pub place: Vec<String>,
    pub field: String,
    pub operation: Operation,
    #[serde(skip_serializing_if = "Side::is_absent")]
    pub old: Side,
    #[serde(skip_serializing_if = "Side::is_absent")]
    pub new: Side,
    /// What it does to allocations, in Nomad's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<String>,
}

pub const HIDDEN: &str = "(hidden)";

/// A value before or after. One that is hidden is `null` in JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Side {
    Absent,
    Hidden,
    Text(String),
}

impl Side {
    pub fn of(value: &Value) -> Self {
        Self::Text(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    pub fn is_absent(&self) -> bool {
        *self == Self::Absent
    }
}

impl Change {
    pub fn field(place: Vec<String>, field: String, old: Side, new: Side) -> Self {
        let operation = match (&old, &new) {
            (Side::Absent, Side::Hidden | Side::Text(_)) => Operation::Add,
            (Side::Hidden | Side::Text(_), Side::Absent) => Operation::Remove,
            _ => Operation::Edit,
        };
        Self { place, field, operation, old, new, effect: None }
    }

    /// For a status, which shows no values.
    pub fn name(&self) -> String {
        self.place.iter().chain([&self.field]).cloned().collect::<Vec<_>>().join(": ")
    }
}

impl Preview {
    pub fn of(subject: String) -> Self {
        Self { subject, ..Self::default() }
    }

    pub fn failed(error: String) -> Self {
        Self { action: Action::Error, error: Some(error), ..Self::default() }
    }

    pub fn refuse_adoption(&mut self) {
        self.action = Action::Refused;
        self.notes.push(
            "It exists with no owner, and adoptionPolicy does not let this manifest take it (NotOwned)".to_owned(),
        );
    }

    pub fn tolerate_drift(&mut self) {
        self.notes.push("It was changed outside Git, and driftPolicy: Warn leaves that".to_owned());
    }
}
