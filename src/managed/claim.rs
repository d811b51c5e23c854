//! A resource's entry in the claim on one object: how it is found, acquired and released.
//!
//! The claim is read before the object and written with check-and-set before the object is. So a
//! write to the claim that succeeds proves that the right to the object has held since the read.
//! The inventory is written before the claim, so a deletion finds every claim that names the resource.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Ownership, Standing};
use crate::api::{Outcome, Reason, Result};
use crate::connection::claim::{Claim, ClaimKey, Holder};
use crate::connection::{Access, Connected, Feeds};
use crate::controller::{InventoryEntry, ReconcileContext};
use crate::nomad::Client;

/// What a kind stores about one owner of an object.
pub trait OwnerEntry: Clone + Default + DeserializeOwned + PartialEq + Send + Serialize + Sync {
    /// Several resources may each have an entry for one object.
    const IS_SHARED: bool = false;
    /// An orphaned object's entry stays, with no holder, because a later owner needs its history.
    const OUTLIVES_OWNER: bool = false;

    fn ownership(&mut self) -> &mut Ownership;

    /// Whether whoever adopts an orphaned object starts from this entry.
    fn binds_new_owner(&self, _is_successor: bool) -> bool {
        true
    }
}

/// An object in Nomad, and where its claim is.
#[derive(Clone)]
pub struct Target {
    pub key: ClaimKey,
    /// Names the object in messages.
    pub what: String,
    /// `None` for something that a Nomad has just one of.
    pub object: Option<InventoryEntry>,
    pub reach: Reach,
}

/// Which regions of a federation share an object. Claims are variables, which no region shares.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Region,
    /// The authoritative region writes it and the others copy it, but only if ACLs are on.
    Replicated,
    Federation,
}

pub struct Claimed<E> {
    pub access: Access,
    pub target: Target,
    /// The entry that is this resource's or is there for it to take, or else a blank one.
    pub entry: E,
    pub standing: Standing,
    /// Other regions share the object.
    pub is_federated: bool,
    /// The claim is in another region than the connection's.
    is_abroad: bool,
    stored: Claim<Entries<E>>,
    /// Reaches the region that the claim is in.
    home: Client,
    /// The younger claims on the same object in other regions, which count for nothing.
    shadowed: Vec<(Client, Claim<Entries<E>>)>,
    position: Option<usize>,
}

impl<E: OwnerEntry> Claimed<E> {
    /// The object counts as unowned until [`Self::select`].
    pub async fn read(access: &Access, target: Target) -> Result<Self> {
        let client = &access.connection.client;
        let regions = sharing_regions(client, target.reach).await?;
        let (mut found, mut outage) = (Vec::new(), None);
        for region in regions.iter().map(|region| client.in_region(region)) {
            match Claim::read(&region, target.key.clone()).await {
                Ok(claim) => found.extend((claim.index != 0).then_some((region, claim))),
                // A local token works in its own region alone.
                Err(denied) if denied.reason == Reason::PermissionDenied => {}
                Err(outcome) if outcome.reason == Reason::NomadUnavailable => outage = Some(outcome),
                Err(outcome) => return Err(outcome),
            }
        }
        // A region that is down keeps a new claim from being made, and leaves the others' claims in force.
        if let Some(outage) = outage.filter(|_| found.is_empty()) {
            return Err(outage);
        }
        // The oldest claim is the one that counts.
        found.sort_by_key(|(_, claim)| claim.created);
        let local = Claim::read(client, target.key.clone()).await?;
        let is_abroad = found.first().is_some_and(|(_, oldest)| oldest.created != local.created);
        let (home, stored) = if found.is_empty() { (client.clone(), local) } else { found.remove(0) };
        let (entry, standing, is_federated) = (E::default(), Standing::Unowned, !regions.is_empty());
        Ok(Self {
            access: access.clone(),
            target,
            entry,
            standing,
            is_federated,
            is_abroad,
            stored,
            home,
            shadowed: found,
            position: None,
        })
    }

    /// Deletes this resource's claims that an older one in another region makes void.
    pub async fn drop_shadowed(&mut self, me: &Holder) -> Result<()> {
        for (region, claim) in &mut self.shadowed {
            if claim.content.shares.iter_mut().all(|entry| entry.ownership().is_held_by(me)) {
                claim.write(region, Entries::default()).await?;
            }
        }
        Ok(())
    }

    /// Reads the claim, and wakes the resource when it changes.
    pub async fn follow(cx: &ReconcileContext, connected: &Connected, target: Target) -> Result<Self> {
        cx.watch.on(connected.feeds.claims().version_topic(&target.key));
        Self::read(&connected.access, target).await.inspect(|claim| claim.expect_in(&connected.feeds))
    }

    /// Has the feed announce the claim's deletion, even if no list ever has the claim.
    pub fn expect_in(&self, feeds: &Feeds) {
        feeds.claims().expect(&self.target.key, if self.is_abroad { 0 } else { self.index() });
    }

    pub fn client(&self) -> &Client {
        &self.access.connection.client
    }

    /// 0 if there is no claim.
    pub fn index(&self) -> u64 {
        self.stored.index
    }

    fn ownerships(&self) -> Vec<Ownership> {
        self.stored.content.shares.iter().map(|entry| entry.clone().ownership().clone()).collect()
    }

    pub fn holders(&self) -> impl Iterator<Item = Holder> {
        self.ownerships().into_iter().filter_map(|ownership| ownership.holder)
    }

    /// The entries that are not this resource's.
    pub fn others(&self) -> impl Iterator<Item = &E> {
        let shares = self.stored.content.shares.iter().enumerate();
        shares.filter(|(position, _)| Some(*position) != self.position).map(|(_, entry)| entry)
    }

    /// Whether `me` holds an entry, or has lost one to a successor.
    pub fn knows(&self, me: &Holder) -> bool {
        self.ownerships().iter().any(|ownership| ownership.knows(me))
    }

    /// Finds the entry for `me`. It is a `Conflict` if `me` was displaced, or another's entry is in the way.
    pub fn select(&mut self, me: &Holder, predecessor: Option<&str>, is_in_the_way: impl Fn(&E) -> bool) -> Result<()> {
        let (all, what) = (self.ownerships(), &self.target.what);
        // A namesake in another region is that region's own resource, and not this one before a rebuild.
        let me = &Holder { owner: if self.is_abroad { String::new() } else { me.owner.clone() }, uid: me.uid.clone() };
        let known = all.iter().position(|it| it.knows(me));
        let mine = known.or_else(|| all.iter().position(|it| it.standing(me, predecessor, what).is_ok()));
        for (position, (ownership, entry)) in all.iter().zip(&self.stored.content.shares).enumerate() {
            if Some(position) == mine {
                self.standing = ownership.standing(me, predecessor, what)?;
                // A `takeOverFrom` that has stayed in Git names an earlier owner. The first release recorded none.
                let is_successor = predecessor.is_some_and(|named| ownership.last_owner().is_none_or(|it| it == named));
                let is_mine = self.standing != Standing::Unowned || entry.binds_new_owner(is_successor);
                (self.position, self.entry) = (mine, if is_mine { entry.clone() } else { E::default() });
            } else if is_in_the_way(entry) {
                ownership.standing(me, None, what)?;
            }
        }
        Ok(())
    }

    /// Selects the entry of a manifest's resource, and says whether it has one.
    pub fn is_held_by(&mut self, request: &super::Request) -> bool {
        self.select(&request.holder_among(self.holders()), None, |_| false).is_ok() && self.standing == Standing::Held
    }

    /// Stores `entry` as this resource's, which also completes a takeover.
    pub async fn store(&mut self, cx: &mut ReconcileContext, mut entry: E) -> Result<()> {
        cx.hold(&self.access.connection, self.target.object.clone()).await?;
        let from = self.entry.ownership().last_owner().filter(|_| self.standing == Standing::TakingOver);
        entry.ownership().take(&cx.holder());
        self.write(entry).await?;
        from.inspect(|from| cx.took_over(&self.target.what, from));
        Ok(())
    }

    /// Replaces the entry as it is given. A blank one is removed, and the claim goes with its last.
    pub async fn write(&mut self, mut entry: E) -> Result<()> {
        let mut shares = self.stored.content.shares.clone();
        let (at, kept) = (self.position.unwrap_or(shares.len()), Some(entry.clone()).filter(|it| *it != E::default()));
        let position = kept.as_ref().map(|_| at);
        shares.splice(at..self.position.map_or(at, |at| at + 1), kept);
        let object = self.target.object.as_ref().filter(|_| E::IS_SHARED && !shares.is_empty());
        let name = object.map(|object| object.id.clone()).unwrap_or_default();
        self.stored.write(&self.home, Entries { name, shares }).await?;
        self.standing = if entry.ownership().holder.is_some() { Standing::Held } else { Standing::Unowned };
        (self.position, self.entry) = (position, entry);
        Ok(())
    }

    /// Gives up a claim that was made for a create that never happened.
    pub async fn withdraw(&mut self, cx: &mut ReconcileContext) -> Result<()> {
        self.write(E::default()).await?;
        cx.release(&self.access.connection, self.target.object.as_ref()).await
    }

    /// Begins a clean-up. `true` means that the caller is to undo its work and then write a blank entry.
    /// `false` means that nothing is left to do: the object is not this resource's, or is now orphaned.
    pub async fn release(&mut self, cx: &mut ReconcileContext, is_orphaned: bool) -> Result<bool> {
        if self.select(&cx.holder(), None, |_| false).is_err() || self.standing != Standing::Held {
            return Ok(false);
        }
        let ownership = self.entry.ownership();
        let is_asked_back = cx.is_asked_back(|uid| ownership.has_displaced(uid));
        if !is_orphaned && !is_asked_back {
            cx.clear_to_undo(&self.target.what).await?;
            // A successor may have taken over and turned Ready since the claim was read.
            let is_same = Claim::<Entries<E>>::read(&self.home, self.target.key.clone()).await?.index == self.index();
            return if is_same { Ok(true) } else { Err(Outcome::raced("The claim in Nomad")) };
        } else if !cx.common.dry_run {
            // A successor that took over would be spared the adoption policy, and would keep the history.
            cx.require_no_successor(&self.target.what)?;
            let mut left = if E::OUTLIVES_OWNER { self.entry.clone() } else { E::default() };
            left.ownership().orphan(cx.object.deleted_at.map(|_| cx.now));
            self.write(left).await?;
            cx.orphaned(&self.target.what);
        }
        Ok(false)
    }
}

/// Empty unless several regions share the object.
async fn sharing_regions(client: &Client, reach: Reach) -> Result<Vec<String>> {
    let regions = if reach == Reach::Region { Vec::new() } else { client.regions().await? };
    let is_shared = regions.len() > 1 && (reach == Reach::Federation || client.has_acls().await?);
    Ok(if is_shared { regions } else { Vec::new() })
}

/// A claim's content. One that is not shared is stored as its only entry.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(remote = "Self")]
struct Entries<E> {
    /// For whoever reads the claim: its path is only a digest.
    name: String,
    shares: Vec<E>,
}

impl<E: OwnerEntry> Serialize for Entries<E> {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        if E::IS_SHARED { Self::serialize(self, to) } else { self.shares.first().serialize(to) }
    }
}

impl<'de, E: OwnerEntry> Deserialize<'de> for Entries<E> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        if E::IS_SHARED {
            Self::deserialize(from)
        } else {
            Ok(Self { name: String::new(), shares: vec![E::deserialize(from)?] })
        }
    }
}
