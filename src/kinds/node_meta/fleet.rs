//! Goes over every node that a resource matches or holds keys on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;

use super::claim::{NodeClaim, claim_key};
use super::plan::Desired;
use super::sync::{Finding, State, Syncer};
use crate::api::Result;
use crate::connection::claim::{Claim, Holder, NODE_CLAIMS};
use crate::connection::{Access, Connected, Feeds, WHOLE_LIST};
use crate::controller::ReconcileContext;
use crate::nomad::Client;
use crate::nomad::nodes::NodeStub;
use crate::workqueue::fingerprint;

const AT_ONCE: usize = 16;
/// After this a reconcile reports, and the next one goes on.
const TIME_BUDGET: Duration = Duration::from_secs(15);
/// How long a node that did not answer is left alone, so that it does not slow every reconcile.
pub const RETRY_NODE: Duration = Duration::from_secs(5);

/// What was last found on each node, and a fingerprint of all that it rested on. An edit to a
/// node's metadata moves its index, so while the fingerprint holds the node needs no call.
#[derive(Default)]
pub struct Memory(HashMap<String, (u64, Finding, Instant)>);

pub struct Fleet {
    access: Access,
    /// A command has none.
    feeds: Option<Arc<Feeds>>,
    pub me: Holder,
    /// The owner that `takeOverFrom` names.
    predecessor: Option<String>,
    pub has_lost_claims: bool,
    pub nodes: Vec<NodeStub>,
    /// By node ID.
    claims: HashMap<String, Claim<NodeClaim>>,
}

pub struct NodeReport {
    pub name: String,
    pub is_matched: bool,
    pub finding: Finding,
}

impl Fleet {
    pub async fn observe(cx: &ReconcileContext) -> Result<Self> {
        let Connected { access, feeds } = cx.connect().await?;
        cx.watch.on(feeds.claims().version_topic(WHOLE_LIST));
        cx.watch.on(feeds.nodes().version_topic(WHOLE_LIST));
        let fleet =
            Self { feeds: Some(feeds), predecessor: cx.predecessor(), ..Self::read(access, cx.holder()).await? };
        fleet.claims.values().for_each(|claim| fleet.expect_in_feed(claim));
        if cx.is_retargeted(&fleet.access.connection)
            && !fleet.claims.values().any(|claim| claim.content.knows(&fleet.me))
        {
            return Err(cx.target_changed());
        }
        Ok(fleet)
    }

    pub async fn read(access: Access, me: Holder) -> Result<Self> {
        // Claims first, so that one whose node is not listed is of a node that Nomad has forgotten.
        let claims = access.connection.cluster_claims::<NodeClaim>(NODE_CLAIMS).await?;
        let claims = claims.into_iter().map(|claim| (claim.content.node.clone(), claim)).collect();
        let nodes = access.connection.client.nodes(None, None).await?.items;
        Ok(Self { access, feeds: None, me, predecessor: None, has_lost_claims: false, nodes, claims })
    }

    fn expect_in_feed(&self, claim: &Claim<NodeClaim>) {
        self.feeds.as_ref().inspect(|feeds| feeds.claims().expect(&claim.key, claim.index));
    }

    pub fn client(&self) -> &Client {
        &self.access.connection.client
    }

    /// The node's claim, as it will be once this resource has taken over from its predecessor.
    pub fn claim(&self, node: &str) -> NodeClaim {
        self.claims
            .get(node)
            .map(|claim| claim.content.clone().inherited_by(&self.me, self.predecessor.as_deref()))
            .unwrap_or_default()
    }

    /// The owner that this resource has yet to take a node over from.
    pub fn pending_takeover(&self) -> Option<String> {
        let claims = self.nodes.iter().filter_map(|node| self.claims.get(&node.id));
        claims
            .filter_map(|claim| claim.content.predecessor(&self.me, self.predecessor.as_deref()))
            .map(|it| it.owner)
            .next()
    }

    /// It counts for every node, or the two would share out the nodes that join later.
    pub fn is_displaced(&self) -> bool {
        self.claims.values().any(|claim| claim.content.is_displaced(&self.me))
    }

    pub fn has_displaced(&self, uid: &str) -> bool {
        self.claims.values().any(|claim| claim.content.displaced.iter().any(|displaced| displaced == uid))
    }

    pub fn holds(&self, node: &str) -> bool {
        self.claims.get(node).is_some_and(|claim| claim.content.entry(&self.me).is_some())
    }

    pub fn holds_any(&self) -> bool {
        self.claims.keys().any(|node| self.holds(node))
    }

    /// Leaves the claims on nodes that Nomad has forgotten or, with `all`, on every node.
    pub async fn abandon(&self, all: bool) -> Result<()> {
        let listed: HashSet<&String> = self.nodes.iter().map(|node| &node.id).filter(|_| !all).collect();
        let mine = self.claims.iter().filter(|(node, _)| !listed.contains(node) && self.holds(node));
        let mine: Vec<Claim<NodeClaim>> = mine.map(|(_, claim)| claim.clone()).collect();
        let leave = |mut claim: Claim<NodeClaim>| async move {
            claim.write(self.client(), claim.content.without(&self.me)).await
        };
        let results: Vec<Result<()>> = futures::stream::iter(mine).map(leave).buffer_unordered(AT_ONCE).collect().await;
        results.into_iter().collect()
    }

    /// `targets` has an entry for each node to go over: `None` if it is not matched and is to be let go.
    pub async fn sync(
        &self,
        cx: &mut ReconcileContext,
        memory: &mut Memory,
        targets: Vec<(&NodeStub, Option<Desired>)>,
    ) -> Result<Vec<NodeReport>> {
        if cx.may_write() {
            if !targets.is_empty() {
                cx.hold(&self.access.connection, None).await?;
            }
            self.abandon(false).await?;
            if targets.is_empty() && cx.object.deleted_at.is_none() {
                cx.let_go().await?;
            }
        }
        let (cx, predecessor) = (&*cx, self.predecessor.as_deref());
        let syncer = Syncer {
            client: self.client(),
            me: &self.me,
            predecessor,
            may_write: cx.may_write(),
            repairs_drift: true,
            has_lost_claims: self.has_lost_claims,
        };
        let request = fingerprint((cx.object.request(), syncer.may_write, self.access.fingerprint()));
        let basis = |node: &NodeStub, desired: &Desired, claim: &NodeClaim, repairs: bool| {
            fingerprint((request, node, desired, claim, repairs))
        };

        let mut reports = Vec::with_capacity(targets.len());
        let mut remembered = std::mem::take(&mut memory.0);
        let mut work = Vec::new();
        for (node, desired) in targets {
            let claim = self.claims.get(&node.id).cloned().unwrap_or_else(|| Claim::absent(claim_key(&node.id)));
            let (is_matched, desired) = (desired.is_some(), desired.unwrap_or_default());
            let is_due = |finding: &Finding, at: &Instant| match finding.state {
                State::Unreachable | State::Propagating => at.elapsed() >= RETRY_NODE,
                state => state == State::Waiting,
            };
            match remembered.remove_entry(&node.id) {
                Some((id, (known, finding, at)))
                    if known == basis(node, &desired, &claim.content, cx.may_repair_one(&node.name))
                        && !is_due(&finding, &at) =>
                {
                    reports.push(NodeReport { name: node.name.clone(), is_matched, finding: finding.clone() });
                    memory.0.insert(id, (known, finding, at));
                }
                last => work.push((
                    last.is_some_and(|(_, (_, finding, _))| finding.state == State::Unreachable),
                    node,
                    is_matched,
                    desired,
                    claim,
                )),
            }
        }
        // Those that did not answer last time go last.
        work.sort_by_key(|(was_unreachable, ..)| *was_unreachable);

        let started = Instant::now();
        let mut jobs = Vec::new();
        for (_, node, is_matched, desired, mut claim) in work {
            let syncer = Syncer { repairs_drift: cx.may_repair_one(&node.name), ..syncer };
            jobs.push(async move {
                let finding = match started.elapsed() < TIME_BUDGET {
                    true => Box::pin(syncer.sync(node, &desired, &mut claim)).await,
                    false => Ok(Finding::of(State::Waiting, "")),
                };
                self.expect_in_feed(&claim);
                (node, is_matched, basis(node, &desired, &claim.content, syncer.repairs_drift), finding)
            });
        }
        let mut results = futures::stream::iter(jobs).buffer_unordered(AT_ONCE);
        while let Some((node, is_matched, basis, finding)) = results.next().await {
            let finding = finding?;
            let kept = if finding.was_written { Finding::of(finding.state, &finding.cause) } else { finding.clone() };
            memory.0.insert(node.id.clone(), (basis, kept, Instant::now()));
            reports.push(NodeReport { name: node.name.clone(), is_matched, finding });
        }
        reports.sort_by(|a, b| (a.finding.state, &a.name).cmp(&(b.finding.state, &b.name)));
        Ok(reports)
    }
}
