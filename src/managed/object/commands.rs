//! `plan` and `import` for plain objects.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::adapter::locate;
use super::api::ObjectSpec;
use super::claim::{ObjectClaim, claim_key};
use super::plan::decide;
use super::{Plain, entries};
use crate::api::common::DriftPolicy;
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::connection::claim::{Claim, PREFIX};
use crate::k8s::Lookup;
use crate::managed::commands::{Imported, Selection};
use crate::managed::preview::{Action, Change, Preview, Request, Side};
use crate::manifest::{Manifest, is_data_key, resource_name};
use crate::nomad::objects::ObjectKey;

pub async fn preview<P: Plain>(request: &Request<'_>, lookup: &mut impl Lookup) -> Result<Preview> {
    let (spec, client) = (request.spec::<ObjectSpec>()?, &request.access.connection.client);
    let mut wanted = P::wanted(request.spec()?, request.name, lookup).await?;
    locate::<P>(&mut wanted.key, request.access)?;
    let what = P::TYPE.describe(&wanted.key);
    let claim = Claim::<ObjectClaim>::read(client, claim_key(P::TYPE, &wanted.key)).await?.content;
    let me = request.holder_among(
        claim.shares.iter().filter_map(|entry| entry.ownership.holder.clone()),
        spec.take_over_from.as_ref(),
    );
    let entry = claim.find(&me, None, &wanted, &what)?.map(|position| &claim.shares[position]);
    let live = client.object(P::TYPE, &wanted.key).await?.map(|object| entries::read(P::LAYOUT, &object));
    if live.is_none() && !request.creates(&crate::kinds::namespace::TYPE, &wanted.key.namespace) {
        P::before_create(client, &wanted.key).await?;
    }
    let decision = decide(&wanted, spec.adoption_policy, entry, request.retry().as_ref(), live.as_ref());

    let mut preview = Preview::of(what);
    preview.only = wanted.merges.then(|| wanted.entries.keys().cloned().collect());
    let now = live.clone().unwrap_or_default();
    let side = |value: Option<&Value>, is_hidden: bool| match value {
        None => Side::Absent,
        Some(_) if is_hidden => Side::Hidden,
        Some(value) => Side::of(value),
    };
    for name in entries::differing(&now, &decision.target) {
        // Whatever a variable holds now may have come from a Secret.
        let old = side(now.get(&name), P::TYPE.is_namespaced);
        let new = side(decision.target.get(&name), wanted.secrets.contains(&name));
        preview.changes.push(Change::field(Vec::new(), name, old, new));
    }
    if decision.is_refused {
        preview.refuse_adoption();
    } else if decision.changes.is_empty() {
        preview.adopts = entry.is_none();
    } else if decision.is_drift && spec.common.drift_policy == DriftPolicy::Warn {
        preview.tolerate_drift();
    } else {
        preview.action = if live.is_some() { Action::Update } else { Action::Create };
    }
    Ok(preview)
}

pub async fn import<P: Plain>(access: &Access, selection: &Selection) -> Result<Imported> {
    let (client, mut imported) = (&access.connection.client, Imported::default());
    let is_selected = |key: &ObjectKey| match P::TYPE.plural {
        "namespaces" => selection.has_namespace(&key.name),
        "variables" => selection.has_namespace(&key.namespace) && !key.name.starts_with(PREFIX),
        _ => true,
    };
    let mut keys: Vec<ObjectKey> =
        client.objects(P::TYPE, None).await?.items.iter().map(|it| it.key()).filter(is_selected).collect();
    keys.sort();
    let claims = client.variables("*", &format!("{PREFIX}{}/", P::TYPE.plural), None).await?.items;
    let claims: HashSet<(String, String)> = claims.into_iter().map(|claim| (claim.namespace, claim.path)).collect();
    keys.retain(|key| {
        let claim = claim_key(P::TYPE, key);
        let is_owned = claims.contains(&(claim.namespace, claim.path));
        imported.owned += usize::from(is_owned);
        !is_owned
    });
    let objects: Vec<Option<Value>> =
        futures::stream::iter(&keys).map(|key| client.object(P::TYPE, key)).buffered(8).try_collect().await?;
    for (key, object) in keys.iter().zip(objects) {
        let Some(mut spec) = object.as_ref().and_then(P::import) else { continue };
        let name = resource_name(&key.namespace, &key.name);
        if spec["name"] == name {
            spec["name"] = Value::Null;
        }
        if let Some(Value::Object(mut items)) = spec.get_mut("items").map(Value::take) {
            let (secret, what, count) = (format!("{name}-items"), P::TYPE.describe(key), items.len());
            items.retain(|key, _| is_data_key(key));
            if items.len() < count {
                imported.notes.push(format!("The {what} has keys that a Secret cannot hold, and those stay unmanaged"));
                spec["mergePolicy"] = json!("Merge");
            }
            spec["itemsFrom"] = json!([{"secretRef": {"name": secret}}]);
            if items.is_empty() {
                continue;
            } else if selection.has_variable_items {
                imported.manifests.push(Manifest::secret(secret, items.into()));
            } else {
                imported
                    .notes
                    .push(format!("The {what} needs its items in a Secret {secret}; --variable-items prints that"));
            }
        }
        spec["deletionPolicy"] = json!("Orphan");
        imported.manifests.push(Manifest::resource(P::KIND, name, spec));
    }
    Ok(imported)
}
