//! A kind's one registration: its reconciler, its CRD, and what the `plan` and `import` commands ask of it.

use futures::future::LocalBoxFuture;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::preview::{Preview, Request};
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::controller::{Kind, Reconciler};
use crate::manifest::Manifest;

pub struct Registration {
    pub reconciler: Reconciler,
    pub crd: fn() -> CustomResourceDefinition,
    /// `None` for a kind that `plan` passes over and `import` does not make.
    pub commands: Option<&'static dyn Commands>,
}

impl Registration {
    pub fn of<K: Kind>(commands: Option<&'static dyn Commands>) -> Self {
        Self { reconciler: Reconciler::of::<K>(), crd: K::Resource::crd, commands }
    }

    pub fn name(&self) -> &'static str {
        self.reconciler.name
    }
}

pub trait Commands: Sync {
    /// What `import --kind` takes besides the kind's name. The help shows the first.
    fn names(&self) -> &'static [&'static str];

    /// Whether `import` with no `--kind` includes it. A Nomad namespace narrows it to what is in one.
    fn is_imported_by_default(&self, selection: &Selection) -> bool {
        selection.namespaces.is_empty()
    }

    fn plan<'a>(&self, request: &'a Request<'a>) -> LocalBoxFuture<'a, Result<Preview>>;

    fn import<'a>(&self, access: &'a Access, selection: &'a Selection) -> LocalBoxFuture<'a, Result<Imported>>;
}

pub struct Selection {
    /// Nomad namespaces; none means all.
    pub namespaces: Vec<String>,
    pub has_variable_items: bool,
}

impl Selection {
    pub fn has_namespace(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|listed| listed == namespace)
    }
}

#[derive(Default)]
pub struct Imported {
    pub manifests: Vec<Manifest>,
    /// How many were left out because they have an owner.
    pub owned: usize,
    pub notes: Vec<String>,
    /// What should have had a manifest, and why it has none.
    pub failures: Vec<String>,
}
