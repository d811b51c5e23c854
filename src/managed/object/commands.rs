//! `plan` and `import` for plain objects.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::claim::claim_key;
use super::{Objects, Plain, Registration};
use crate::api::Result;
use crate::connection::Access;
use crate::connection::claim::PREFIX;
use crate::managed::{Commands, Imported, Managed, Preview, Request, Selection};
use crate::manifest::{Manifest, resource_name};
use crate::nomad::objects::ObjectKey;

pub fn register<P: Plain>() -> Registration {
    Registration::of::<Managed<Objects<P>>>(Some(Commands {
        names: P::NAMES,
        is_imported_by_default: P::is_imported_by_default,
        plan: |request| Box::pin(plan::<P>(request)),
        import: |access, selection| Box::pin(import::<P>(access, selection)),
    }))
}

async fn plan<P: Plain>(request: &mut Request<'_>) -> Result<Preview> {
    let (mut preview, state) = crate::managed::plan::<Objects<P>>(request).await?;
    let wanted = &state.desired.wanted;
    if state.observed.is_none() && !request.creates(crate::api::NAMESPACE_KIND, &wanted.key.namespace) {
        P::before_create(state.claim.client(), &wanted.key).await?;
    }
    preview.only = wanted.merges.then(|| wanted.entries.keys().cloned().collect());
    Ok(preview)
}

async fn import<P: Plain>(access: &Access, selection: &Selection) -> Result<Imported> {
    let (client, mut imported) = (&access.connection.client, Imported::default());
    let is_selected = |key: &ObjectKey| P::is_selected(key, selection);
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
        let Some(mut spec) = P::move_secrets(spec, &name, selection, &mut imported) else { continue };
        spec["deletionPolicy"] = json!("Orphan");
        imported.manifests.push(Manifest::resource(P::KIND, name, spec));
    }
    Ok(imported)
}
