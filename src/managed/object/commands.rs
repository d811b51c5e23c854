//! `plan` and `import` for plain objects.

use std::collections::HashSet;

use futures::future::LocalBoxFuture;
use futures::{StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::claim::claim_key;
use super::{Objects, Plain};
use crate::api::outcome::Result;
use crate::connection::Access;
use crate::connection::claim::PREFIX;
use crate::managed::commands::{Commands, Imported, Selection};
use crate::managed::preview::{Preview, Request};
use crate::manifest::{Manifest, resource_name};
use crate::nomad::objects::ObjectKey;

impl<P: Plain> Commands for Objects<P> {
    fn names(&self) -> &'static [&'static str] {
        P::NAMES
    }

    fn is_imported_by_default(&self, selection: &Selection) -> bool {
        P::is_imported_by_default(selection)
    }

    fn plan<'a>(&self, request: &'a Request<'a>) -> LocalBoxFuture<'a, Result<Preview>> {
        Box::pin(async {
            let (mut preview, state) = crate::managed::plan::<Self>(request).await?;
            let wanted = &state.desired.wanted;
            if state.observed.is_none() && !request.creates(crate::api::NAMESPACE_KIND, &wanted.key.namespace) {
                P::before_create(state.claim.client(), &wanted.key).await?;
            }
            preview.only = wanted.merges.then(|| wanted.entries.keys().cloned().collect());
            Ok(preview)
        })
    }

    fn import<'a>(&self, access: &'a Access, selection: &'a Selection) -> LocalBoxFuture<'a, Result<Imported>> {
        Box::pin(import::<P>(access, selection))
    }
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
