//! What the `plan` and `import` commands ask of the kinds.

use super::object::{Plain, commands as objects};
use super::preview::{Preview, Request};
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::controller::Kind;
use crate::k8s::Lookup;
use crate::kinds::job::JobKind;
use crate::kinds::node_meta::NodeMetaKind;
use crate::kinds::scheduler::SchedulerKind;
use crate::kinds::{
    acl_policy::Policies, job, namespace::Namespaces, node_meta, node_pool::NodePools, scheduler, variable::Variables,
};
use crate::manifest::Manifest;

/// The kinds that can be planned and imported, in the order in which they are printed.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Managed {
    #[value(alias = "nomadnamespace", alias = "namespaces")]
    Namespace,
    #[value(alias = "nomadnodepool", alias = "nodepool", alias = "pool", alias = "pools")]
    NodePool,
    #[value(alias = "nomadaclpolicy", alias = "acl-policy", alias = "policies")]
    Policy,
    #[value(alias = "nomadvariable", alias = "variables")]
    Variable,
    #[value(alias = "schedulerconfig")]
    Scheduler,
    #[value(alias = "nomadnodemeta", alias = "nodemeta")]
    NodeMeta,
    #[value(alias = "nomadjob", alias = "jobs")]
    Job,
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

impl Managed {
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Namespace => Namespaces::KIND,
            Self::NodePool => NodePools::KIND,
            Self::Policy => Policies::KIND,
            Self::Variable => Variables::KIND,
            Self::Scheduler => SchedulerKind::NAME,
            Self::NodeMeta => NodeMetaKind::NAME,
            Self::Job => JobKind::NAME,
        }
    }

    pub async fn preview(self, request: &Request<'_>, lookup: &mut impl Lookup) -> Result<Preview> {
        match self {
            Self::Namespace => objects::preview::<Namespaces>(request, lookup).await,
            Self::NodePool => objects::preview::<NodePools>(request, lookup).await,
            Self::Policy => objects::preview::<Policies>(request, lookup).await,
            Self::Variable => objects::preview::<Variables>(request, lookup).await,
            Self::Scheduler => scheduler::commands::preview(request).await,
            Self::NodeMeta => node_meta::commands::preview(request).await,
            Self::Job => job::preview::preview(request, lookup).await,
        }
    }

    pub async fn import(self, access: &Access, selection: &Selection) -> Result<Imported> {
        match self {
            Self::Namespace => objects::import::<Namespaces>(access, selection).await,
            Self::NodePool => objects::import::<NodePools>(access, selection).await,
            Self::Policy => objects::import::<Policies>(access, selection).await,
            Self::Variable => objects::import::<Variables>(access, selection).await,
            Self::Scheduler => scheduler::commands::import(access).await,
            Self::NodeMeta => node_meta::commands::import(access).await,
            Self::Job => job::import::import(access, selection).await,
        }
    }
}
